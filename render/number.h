/* Spells the numbers that more than one format shows. */
#pragma once

struct number_text {
    char text[32];
};

/* A whole weight has no point and no exponent; any other keeps its fraction. */
struct number_text number_of_weight(double weight);
