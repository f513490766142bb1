#include "render/report/check/wording.h"

#include <math.h>

#include "base/memory.h"

static struct figure figure_of(double number, bool has_sign, int decimals, const char *unit)
{
    struct figure figure = {"-"};
    if (isfinite(number))
        snprintf(figure.text, sizeof figure.text, has_sign ? "%+.*f%s" : "%.*f%s", decimals, number, unit);
    return figure;
}

struct figure figure_of_ms(double ms)
{
    return figure_of(ms, false, ms < 10 ? 2 : 1, "");
}

struct figure figure_of_pct(double pct)
{
    return figure_of(pct, false, 1, "%");
}

struct figure figure_of_change(double pct)
{
    return figure_of(fabs(pct) < 0.05 ? 0 : pct, true, 1, "%");
}

struct figure figure_of_interval(const struct estimate *estimate)
{
    struct figure figure = {"-"};
    if (isfinite(estimate->low_pct) && isfinite(estimate->high_pct))
        snprintf(figure.text, sizeof figure.text, "%.20s to %.20s", figure_of_change(estimate->low_pct).text,
                 figure_of_change(estimate->high_pct).text);
    return figure;
}

const char *check_verdict_label(enum verdict verdict)
{
    static const char *const labels[] = {
        [VERDICT_PASS] = "PASS", [VERDICT_INCONCLUSIVE] = "INCONCLUSIVE", [VERDICT_FAIL] = "FAIL"};
    return labels[verdict];
}

const char *check_finding_name(enum finding finding)
{
    static const char *const names[] = {[FINDING_SLOWER] = "slower",
                                        [FINDING_SUSPECT] = "suspect",
                                        [FINDING_MOVED] = "moved",
                                        [FINDING_FASTER] = "faster",
                                        [FINDING_UNCHANGED] = "unchanged"};
    return names[finding];
}

size_t check_count_findings(const struct comparison *comparison, enum finding finding)
{
    return ARRAY_SUM(size_t, change, &comparison->changes, change->finding == finding);
}

/* Such as "encode got 10.2% slower (the first of 3 functions)"; or NULL if there is no such change. */
static char *name_first(const struct comparison *comparison, enum finding finding, const char *verb)
{
    size_t count = check_count_findings(comparison, finding);
    ARRAY_EACH(change, &comparison->changes) {
        if (change->finding != finding)
            continue;
        AUTO_FREE char *others = count > 1 ? must_format(" (the first of %zu functions)", count) : must_strdup("");
        return must_format("%s%s %s %s slower%s", change->function,
                           change->is_new ? " is new, and with its caller" : "", verb,
                           figure_of_pct(change->estimate.pct).text, others);
    }
    return NULL;
}

static char *sum_up_comparison(const struct comparison *comparison)
{
    if (comparison->verdict == VERDICT_FAIL)
        return name_first(comparison, FINDING_SLOWER, "got")
                   ?: must_format("the whole run got %s slower", figure_of_pct(comparison->whole.pct).text);
    if (comparison->verdict == VERDICT_INCONCLUSIVE)
        return name_first(comparison, FINDING_SUSPECT, "may have got")
                   ?: must_strdup("these runs cannot tell whether anything got slower");
    return must_format("no function was found to be %g%% slower or more", comparison->tolerance_pct);
}

static char *sum_up_budgets(const budget_list *budgets)
{
    static const char *const outcomes[] = {
        [VERDICT_PASS] = "met", [VERDICT_INCONCLUSIVE] = "not measured", [VERDICT_FAIL] = "exceeded"};
    size_t counts[COUNT_OF(outcomes)] = {0};
    enum verdict worst = VERDICT_PASS;
    ARRAY_EACH(budget, budgets) {
        counts[budget->verdict]++;
        worst = budget->verdict > worst ? budget->verdict : worst;
    }
    if (budgets->count == 1)
        return must_format("the budget %s was %s", budgets->items[0].text, outcomes[worst]);
    return must_format("%zu of %zu budgets %s %s", counts[worst], budgets->count, counts[worst] == 1 ? "was" : "were",
                       outcomes[worst]);
}

char *check_headline(const struct check_result *result)
{
    AUTO_FREE char *changes = result->comparison ? sum_up_comparison(result->comparison) : NULL;
    AUTO_FREE char *budgets = result->budgets->count ? sum_up_budgets(result->budgets) : NULL;
    /* What decided the verdict comes first. */
    bool budgets_lead = !changes || (budgets && result->comparison->verdict != result->verdict);
    const char *first = budgets_lead ? budgets : changes, *second = budgets_lead ? changes : budgets;
    return must_format("%s%s%s%s", first ?: "nothing was compared", second ? "; " : "", second ?: "",
                       result->updated_path && result->verdict != VERDICT_PASS ? "; accepted by --update" : "");
}

char *check_change_label(const struct change *change)
{
    AUTO_FREE char *source = change->moved_from ? must_format(" (from %s)", change->moved_from) : must_strdup("");
    const char *fate = change->is_gone ? " (gone, with its caller)" : "";
    return must_format("%s%s%s%s%s", change->old_name ?: "", change->old_name ? " -> " : "", change->function,
                       change->is_new ? " (new, with its caller)" : fate, source);
}

static char *describe(const char *subject, const struct estimate *estimate, double old_ms, double new_ms)
{
    AUTO_FREE char *sensitivity =
        isfinite(estimate->detectable_pct)
            ? must_format(" These runs could show a change of %s.", figure_of_pct(estimate->detectable_pct).text)
            : must_strdup("");
    struct figure interval = figure_of_interval(estimate);
    bool has_interval = isfinite(estimate->low_pct) && isfinite(estimate->high_pct);
    return must_format("%s: %s (%s%s), from %s to %s ms.%s", subject, figure_of_change(estimate->pct).text,
                       has_interval ? "95% interval " : "no interval", has_interval ? interval.text : "",
                       figure_of_ms(old_ms).text, figure_of_ms(new_ms).text, sensitivity);
}

char *check_describe_change(const struct change *change)
{
    AUTO_FREE char *label = check_change_label(change);
    return describe(label, &change->estimate, change->old_ms, change->new_ms);
}

char *check_describe_whole(const struct comparison *comparison)
{
    return describe("Whole run", &comparison->whole, comparison->old_ms, comparison->new_ms);
}

char *check_describe_method(const struct check_result *result)
{
    const struct comparison *comparison = result->comparison;
    AUTO_FREE char *clock = snapshot_describe_clock(result->after);
    AUTO_FREE char *machine = comparison->machine_pct != 0
                                  ? must_format(" Each function's change is net of a general %s.",
                                                figure_of_change(comparison->machine_pct).text)
                                  : must_strdup("");
    return must_format("Compared %s in %zu old and %zu new runs%s, with a tolerance of %g%%.%s", clock,
                       comparison->old_runs, comparison->new_runs, comparison->is_interleaved ? ", interleaved" : "",
                       comparison->tolerance_pct, machine);
}
