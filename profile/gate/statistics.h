/* The gate's statistics: Student's t, differences of means, and a weighted median. */
#pragma once

#include <stddef.h>

/* The chance that a t with these degrees of freedom, which need not be whole, is greater than `t`. */
double student_tail(double t, double degrees);

/* The t that is exceeded with that chance. */
double student_critical(double tail, double degrees);

double mean_of(const double *values, size_t count);

/* In ascending order. The caller frees it. */
double *sorted_copy(const double *values, size_t count);

/* The sample variance, of two values or more. */
double variance_of(const double *values, size_t count);

/* By how much the mean of the second sample exceeds that of the first. */
struct difference {
    double mean;
    double error; /* Its standard error. */
    double degrees;
};

struct difference difference_of_pairs(const double *first, const double *second, size_t count);

/* Welch's, for independent samples. */
struct difference difference_of_samples(const double *first, size_t first_count, const double *second,
                                        size_t second_count);

/* Compares the means of the lowest third of each sample, with Yuen's error for trimmed means. Disturbances only add
 * time, so the fastest runs say most about the work. Each sample has two values or more. */
struct difference difference_of_fastest(const double *first, size_t first_count, const double *second,
                                        size_t second_count);

/* Adds a variance that is assumed rather than estimated. By Satterthwaite's formula, that adds degrees of freedom. */
struct difference difference_widened(struct difference difference, double variance);

/* The one-sided p-value: how often a mean as great would come about if the true one were 0. */
double difference_p_value(struct difference difference);

/* Starts with its value, so that the items can be sorted by it. */
struct weighted {
    double value, weight;
};

/* The least value at which half of the weight is reached. Sorts the items, of which there must be some. */
double weighted_median(struct weighted *items, size_t count);
