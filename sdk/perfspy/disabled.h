/* Part of perfspy.h: what is left of it when it is compiled out. */
#ifndef PERFSPY_DISABLED_H
#define PERFSPY_DISABLED_H

#define PERFSPY_IS_ON() 0

static inline int perfspy_write(int type, const char *name, size_t length, const struct perfspy_option *options)
{
    (void)type, (void)name, (void)length, (void)options;
    return 1;
}

static inline int perfspy_write_end(void)
{
    return 1;
}

static inline int perfspy_is_recording(void)
{
    return 0;
}

static inline const char *perfspy_stop(void)
{
    return "this program was built with perfspy's SDK compiled out";
}

static inline const char *perfspy_start(const char *title)
{
    return perfspy_start_with(title, NULL);
}

static inline const char *perfspy_start_with(const char *title, const char *const *options)
{
    (void)title, (void)options;
    return perfspy_stop();
}

static inline const char *perfspy_save(const char *path)
{
    (void)path;
    return perfspy_stop();
}

static inline const char *perfspy_load_statistics(const char *path, struct perfspy_statistics *statistics)
{
    memset(statistics, 0, sizeof *statistics);
    return perfspy_save(path);
}

#endif
