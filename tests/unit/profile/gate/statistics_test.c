#include <criterion/criterion.h>
#include <math.h>

#include "base/memory.h"
#include "profile/gate/statistics.h"

/* Student's own data (1908): the hours of sleep that ten patients gained with each of two drugs. */
static const double first_drug[] = {0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0};
static const double second_drug[] = {1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4};

/* From the NIST/SEMATECH e-Handbook of Statistical Methods, 1.3.6.7.2. */
Test(statistics, critical_values_are_those_of_the_published_table)
{
    static const double tails[] = {0.1, 0.05, 0.025, 0.01, 0.005, 0.001};
    static const struct {
        double degrees, values[COUNT_OF(tails)];
    } rows[] = {
        {1, {3.078, 6.314, 12.706, 31.821, 63.657, 318.31}}, {2, {1.886, 2.920, 4.303, 6.965, 9.925, 22.327}},
        {5, {1.476, 2.015, 2.571, 3.365, 4.032, 5.893}},     {9, {1.383, 1.833, 2.262, 2.821, 3.250, 4.297}},
        {18, {1.330, 1.734, 2.101, 2.552, 2.878, 3.610}},    {29, {1.311, 1.699, 2.045, 2.462, 2.756, 3.396}},
        {100, {1.290, 1.660, 1.984, 2.364, 2.626, 3.174}},
    };
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        for (size_t i = 0; i < COUNT_OF(tails); i++) {
            double degrees = rows[row].degrees, value = rows[row].values[i];
            cr_assert_float_eq(student_critical(tails[i], degrees), value, value > 100 ? 0.005 : 0.0006);
            cr_assert_float_eq(student_tail(value, degrees), tails[i], tails[i] * 0.003);
            cr_assert_float_eq(student_tail(-value, degrees), 1 - tails[i], tails[i] * 0.003);
        }
    }
}

Test(statistics, far_tails_agree_with_the_closed_forms)
{
    for (int power = -3; power <= 6; power++) {
        double t = pow(10, power), root = sqrt(2 + t * t);
        cr_assert_float_eq(student_tail(t, 1) / (atan(1 / t) / M_PI), 1, 1e-9);
        cr_assert_float_eq(student_tail(t, 2) * root * (root + t), 1, 1e-9);
    }
    cr_assert(student_tail(0, 9) == 0.5 && student_tail(INFINITY, 9) == 0 && student_tail(-INFINITY, 9) == 1);
}

/* The figures in these two are what R's t.test() gives for its data set "sleep". */
Test(statistics, the_paired_test_gives_the_known_result_for_students_data)
{
    struct difference difference = difference_of_pairs(first_drug, second_drug, COUNT_OF(first_drug));
    cr_assert_float_eq(difference.mean, 1.58, 1e-9);
    cr_assert_float_eq(difference.mean / difference.error, 4.0621, 0.0001);
    cr_assert_float_eq(2 * difference_p_value(difference), 0.002833, 1e-6);
}

Test(statistics, welchs_test_gives_the_known_result_for_students_data)
{
    struct difference difference = difference_of_samples(first_drug, 10, second_drug, 10);
    cr_assert_float_eq(difference.mean / difference.error, 1.8608, 0.0001);
    cr_assert_float_eq(difference.degrees, 17.776, 0.001);
    cr_assert_float_eq(2 * difference_p_value(difference), 0.07939, 1e-5);
}

Test(statistics, samples_that_do_not_vary_give_a_sure_answer_or_none)
{
    static const double ones[] = {1, 1, 1}, twos[] = {2, 2, 2};
    cr_assert_eq(difference_p_value(difference_of_samples(ones, 3, twos, 3)), 0);
    cr_assert_eq(difference_p_value(difference_of_pairs(ones, ones, 3)), 0.5);
}

Test(statistics, the_median_goes_by_weight)
{
    struct weighted items[] = {{9, 5}, {1, 1}, {2, 1}, {3, 1}};
    cr_assert_eq(weighted_median(items, 4), 9);
    cr_assert_eq(weighted_median(items, 3), 2);
}
