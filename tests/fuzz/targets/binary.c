/* What tells us about a target's code: a binary, with its unwind rules, symbols and DWARF, or else a perf map or
 * a jitdump file. */
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "fuzz/targets/target.h"
#include "sampler/pipeline/stack_maker.h"
#include "symbolize/jit/generated_frame.h"
#include "symbolize/runtimes/python/interpreter.h"

enum {
    CODE_ADDRESS = 0x400000,
    STACK_ADDRESS = 0x7000000,
    STACK_WORDS = 48,
    PLACE_COUNT = 40,
};

/* Its words are by turns addresses in the code and further up the stack, so that any rule finds something to follow. */
static void fill_capture(struct capture *capture, uint64_t code_start, uint64_t code_size, uint64_t place)
{
    uint64_t *words = stack_copy_reserve(&capture->stack, STACK_WORDS * sizeof *words);
    for (uint64_t i = 0; i < STACK_WORDS; i++)
        words[i] = i % 2 ? code_start + (place + i * 13) % code_size : STACK_ADDRESS + (i + 2) * sizeof *words;
    stack_copy_commit(&capture->stack, STACK_ADDRESS, STACK_WORDS * sizeof *words);
    for (int i = 0; i < REGISTER_COUNT; i++)
        capture->registers.values[i] = STACK_ADDRESS + (i == REGISTER_SP ? 0 : 4 * sizeof *words);
    capture->registers.values[REGISTER_PC] = code_start + place;
    capture->registers.known = place % 3 ? ALL_REGISTERS : REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
    capture->weight = 1;
}

static bool has_named_frame(const struct profile *profile)
{
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++)
        if (profile_frame(profile, id)->line)
            return true;
    return false;
}

static bool walk_binary(struct module *module)
{
    GElf_Shdr text;
    const GElf_Phdr *segment = elf_file_segment(module->file, PT_LOAD);
    if (!segment || !elf_file_section(module->file, ".text", &text) || !text.sh_size)
        return false;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    CLEANUP(stack_maker_deinit) struct stack_maker maker;
    upkeep clients = {0};
    FUZZ_REQUIRE(fuzz_succeeded(stack_maker_init(&maker, &profile, &(struct stack_choices){0}, &clients)));
    free(clients.items);
    struct process_image *image = process_image_new(&real_host, 0, STRING_EMPTY);
    image->namers_read_ns = UINT64_MAX;
    address_space_map(&image->space, &(struct mapping){CODE_ADDRESS, 2 * CODE_ADDRESS, module, CODE_ADDRESS, 0});
    const uint64_t plt_size = 32, size = MIN(text.sh_size, CODE_ADDRESS) + plt_size;
    for (uint64_t i = 0; i < PLACE_COUNT; i++) {
        struct event *event = event_new(EVENT_CAPTURE, 0, 0, 0);
        fill_capture(&event->capture, CODE_ADDRESS + text.sh_addr - plt_size, size, size * i / PLACE_COUNT);
        FUZZ_REQUIRE(stack_maker_make(&maker, image, event).stack != STACK_EMPTY);
        event_free(event);
    }
    python_recognise(module->file, &(struct python_interpreter){0});
    process_image_free(image);
    return has_named_frame(&profile);
}

/* The file is read in two parts, as one that is still being written. */
static bool read_generated_names(const uint8_t *data, size_t size)
{
    char root[] = "/dev/shm/perfspy-fuzz-XXXXXX";
    AUTO_CLOSE int root_fd = mkdtemp(root) ? file_open(O_PATH, "%s", root) : -1;
    FUZZ_REQUIRE(mkdirat(root_fd, "tmp", 0700) == 0);
    AUTO_CLOSE int fd = openat(root_fd, "tmp/perf-1.map", O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
    struct code_namers namers = {0};
    FUZZ_REQUIRE(
        code_namers_offer(&namers, &(int){openat(root_fd, "tmp/perf-1.map", O_RDONLY | O_CLOEXEC)}, "jit-1.dump"));
    code_namers_open(&namers, &(struct process_files){root_fd, 1, geteuid()});
    FUZZ_REQUIRE(write(fd, data, size / 2) >= 0);
    code_namers_refresh(&namers);
    FUZZ_REQUIRE(write(fd, data + size / 2, size - size / 2) >= 0);
    code_namers_refresh(&namers);
    size_t name_bytes = 0;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    for (int bit = 0; bit < 64; bit++) {
        const char *name = code_namers_find(&namers, UINT64_C(1) << bit, 0) ?: "";
        name_bytes += strlen(profile_string(&profile, generated_frame(&profile, JIT_V8, name).name));
        generated_frame(&profile, JIT_JVM, name);
    }
    code_namers_deinit(&namers);
    unlinkat(root_fd, "tmp/perf-1.map", 0);
    unlinkat(root_fd, "tmp", AT_REMOVEDIR);
    rmdir(root);
    return name_bytes > 0;
}

static bool run(const uint8_t *data, size_t size)
{
    CLEANUP(module_set_deinit) struct module_set modules = {0};
    struct module *module = module_set_add(&modules, fuzz_file_new(data, size).fd, -1, "/input");
    return module ? walk_binary(module) : size && read_generated_names(data, size);
}

static void make_seeds(fuzz_seeds *seeds)
{
    fuzz_add_file(seeds, FIXTURE_DIR "/frames.so");
    fuzz_add_text(seeds, "1000 20 JS:*parse app.js:3\n0xff00 0x10000 stub\n");
    fuzz_add_text(seeds, "1000 20 long a.B$$Lambda$1/0x80.run(int)\n2000 20 La/B;::run\n");
    /* A file's header, and the record of 32 bytes of code at 0x1000, called "f". */
    const uint32_t dump[] = {0x4a695444, 1, 40, [11] = 60, [18] = 0x1000, [20] = 32, [24] = 'f'};
    fuzz_add_seed(seeds, dump, sizeof dump);
}

const struct fuzz_target binary_target = {"binary", run, make_seeds};
