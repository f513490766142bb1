/* A check's result as JUnit XML. What is inconclusive is an error, because CI systems show a skipped test as green. */
#include "base/memory.h"
#include "render/report/check/wording.h"
#include "render/xml.h"

struct test_case {
    const char *group, *name;
    enum verdict verdict;
    char *message;
};

typedef ARRAY(struct test_case) case_list;

static enum verdict verdict_of_change(const struct comparison *comparison, const struct change *change)
{
    if (change->finding == FINDING_SLOWER)
        return VERDICT_FAIL;
    bool is_open = change->finding == FINDING_SUSPECT && comparison->verdict != VERDICT_PASS;
    return is_open ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
}

/* If no function got slower, the case of the whole run has the verdict. It always has the notes. */
static struct test_case case_of_whole(const struct check_result *result)
{
    const struct comparison *comparison = result->comparison;
    AUTO_FREE char *whole = check_describe_whole(comparison);
    AUTO_FREE char *method = check_describe_method(result);
    char *message = must_format("%s %s", whole, method);
    ARRAY_EACH(note, &comparison->notes) {
        must_append(&message, " %s", *note);
    }
    enum verdict verdict = check_count_findings(comparison, FINDING_SLOWER) ? VERDICT_PASS : comparison->verdict;
    return (struct test_case){"perfspy.whole", "whole run", verdict, message};
}

static case_list list_cases(const struct check_result *result)
{
    case_list cases = {0};
    if (result->comparison) {
        ARRAY_EACH(change, &result->comparison->changes) {
            ARRAY_PUSH(&cases, (struct test_case){"perfspy.functions", change->function,
                                                  verdict_of_change(result->comparison, change),
                                                  check_describe_change(change)});
        }
        ARRAY_PUSH(&cases, case_of_whole(result));
    }
    ARRAY_EACH(budget, result->budgets) {
        ARRAY_PUSH(&cases,
                   (struct test_case){"perfspy.budgets", budget->text, budget->verdict, must_strdup(budget->finding)});
    }
    return cases;
}

static void write_case(const struct test_case *test, FILE *stream)
{
    static const char *const tags[] = {
        [VERDICT_PASS] = "system-out", [VERDICT_INCONCLUSIVE] = "error", [VERDICT_FAIL] = "failure"};
    fputs("    <testcase", stream);
    xml_write_attribute(stream, "classname", test->group);
    xml_write_attribute(stream, "name", test->name);
    fprintf(stream, ">\n      <%s", tags[test->verdict]);
    if (test->verdict != VERDICT_PASS) {
        xml_write_attribute(stream, "type", verdict_name(test->verdict));
        xml_write_attribute(stream, "message", test->message);
    }
    fputc('>', stream);
    xml_write_text(stream, test->message);
    fprintf(stream, "</%s>\n    </testcase>\n", tags[test->verdict]);
}

void check_write_junit(const struct check_result *result, FILE *stream)
{
    AUTO_FREE case_list cases = list_cases(result);
    size_t counts[VERDICT_FAIL + 1] = {0};
    ARRAY_EACH(test, &cases) {
        counts[test->verdict]++;
    }
    AUTO_FREE char *totals = must_format("name=\"perfspy\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"", cases.count,
                                         counts[VERDICT_FAIL], counts[VERDICT_INCONCLUSIVE]);
    fprintf(stream, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n  <testsuite %s>\n", totals, totals);
    ARRAY_EACH(test, &cases) {
        write_case(test, stream);
        free(test->message);
    }
    AUTO_FREE char *headline = check_headline(result);
    fprintf(stream, "    <system-out>%s: ", check_verdict_label(result->verdict));
    xml_write_text(stream, headline);
    fputs("</system-out>\n  </testsuite>\n</testsuites>\n", stream);
}
