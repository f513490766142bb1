#include "profile/gate/statistics.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"

#define PRECISION 1e-14
#define NEAR_ZERO 1e-300
#define MAX_DEGREES 1000 /* As good as infinite. */

enum {
    MAX_TERMS = 1000,
    BISECTIONS = 60
};

/* The j-th numerator of the continued fraction of the incomplete beta function (DLMF 8.17.22). */
static double beta_term(int j, double a, double b, double x)
{
    double m = floor(j / 2.0);
    return j % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                 : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
}

/* The regularised incomplete beta function. `rest` is 1 - x, which the caller knows more exactly. */
static double incomplete_beta(double a, double b, double x, double rest)
{
    if (x <= 0)
        return 0;
    /* The fraction converges quickly only on this side. */
    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(b, a, rest, x);
    double fraction = 1, upper = 1, lower = 0;
    for (int j = 1; j < MAX_TERMS; j++) {
        double term = beta_term(j, a, b, x);
        upper = 1 + term / upper;
        lower = 1 + term * lower;
        upper = upper == 0 ? NEAR_ZERO : upper;
        lower = 1 / (lower == 0 ? NEAR_ZERO : lower);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < PRECISION)
            break;
    }
    return exp(a * log(x) + b * log(rest) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * fraction);
}

double student_tail(double t, double degrees)
{
    double square = t * t;
    double tail =
        isinf(square)
            ? 0
            : incomplete_beta(degrees / 2, 0.5, degrees / (degrees + square), square / (degrees + square)) / 2;
    return t >= 0 ? tail : 1 - tail;
}

double student_critical(double tail, double degrees)
{
    /* Bisecting the angle covers all of t, however heavy the tails. */
    double low = -M_PI_2, high = M_PI_2;
    for (int step = 0; step < BISECTIONS; step++) {
        double middle = (low + high) / 2;
        *(student_tail(tan(middle), degrees) > tail ? &low : &high) = middle;
    }
    return tan(high);
}

double mean_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return count ? sum / (double)count : 0;
}

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double *sorted_copy(const double *values, size_t count)
{
    double *sorted = memcpy(must_alloc(count * sizeof *sorted), values, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_values);
    return sorted;
}

double variance_of(const double *values, size_t count)
{
    double mean = mean_of(values, count), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (values[i] - mean) * (values[i] - mean);
    return sum / (double)(count - 1);
}

struct difference difference_of_pairs(const double *first, const double *second, size_t count)
{
    AUTO_FREE double *differences = must_zalloc(count * sizeof *differences);
    for (size_t i = 0; i < count; i++)
        differences[i] = second[i] - first[i];
    return (struct difference){mean_of(differences, count), sqrt(variance_of(differences, count) / (double)count),
                               (double)count - 1};
}

/* A sample's mean, and the variance of that mean. */
struct average {
    double value, variance, degrees;
};

static struct difference difference_of_averages(struct average a, struct average b)
{
    double variance = a.variance + b.variance;
    double spread = a.variance * a.variance / a.degrees + b.variance * b.variance / b.degrees;
    return (struct difference){b.value - a.value, sqrt(variance),
                               spread > 0 ? variance * variance / spread : a.degrees + b.degrees};
}

static struct average average_of(const double *values, size_t count)
{
    return (struct average){mean_of(values, count), variance_of(values, count) / (double)count, (double)count - 1};
}

struct difference difference_of_samples(const double *first, size_t first_count, const double *second,
                                        size_t second_count)
{
    return difference_of_averages(average_of(first, first_count), average_of(second, second_count));
}

static struct average average_of_fastest(const double *values, size_t count)
{
    AUTO_FREE double *sorted = sorted_copy(values, count);
    size_t kept = MAX(2, (count + 2) / 3);
    for (size_t i = kept; i < count; i++)
        sorted[i] = sorted[kept - 1];
    double variance = variance_of(sorted, count) * (double)(count - 1) / (double)(kept * (kept - 1));
    return (struct average){mean_of(sorted, kept), variance, (double)kept - 1};
}

struct difference difference_of_fastest(const double *first, size_t first_count, const double *second,
                                        size_t second_count)
{
    return difference_of_averages(average_of_fastest(first, first_count), average_of_fastest(second, second_count));
}

struct difference difference_widened(struct difference difference, double variance)
{
    double measured = difference.error * difference.error, total = measured + variance;
    double degrees = measured > 0 ? difference.degrees * pow(total / measured, 2) : INFINITY;
    return (struct difference){difference.mean, sqrt(total), fmin(degrees, MAX_DEGREES)};
}

double difference_p_value(struct difference difference)
{
    return student_tail(difference.mean == 0 ? 0 : difference.mean / difference.error, difference.degrees);
}

double weighted_median(struct weighted *items, size_t count)
{
    array_sort(items, count, sizeof *items, compare_values);
    double remaining = 0;
    for (size_t i = 0; i < count; i++)
        remaining += items[i].weight / 2;
    size_t index = 0;
    while (index + 1 < count && (remaining -= items[index].weight) > 0)
        index++;
    return items[index].value;
}
