/* The modules of one process, each at the place where it is loaded, with what the finder has learnt of them. */
#pragma once

#include "symbolize/locks/lock_finder.h"
#include "symbolize/locks/search.h"
#include "symbolize/locks/variables.h"

struct lock_finder {
    struct map indexes; /* From a module's pointer to its variable_index. */
};

struct image {
    struct variable_index *index;
    uint64_t load_bias;
    bool is_runtime; /* A part of the C, C++ or Python runtime: its debug data is large, and its locks are its own. */
};

typedef ARRAY(struct image) image_list;

/* The program comes first. The caller frees the list. */
image_list images_list(struct lock_finder *finder, const struct address_space *space);

bool images_use_musl(const image_list *images);

/* The variable as an object in the process. False for a library's variable that the program's copy has replaced. */
bool images_locate(const image_list *images, const struct image *image, const struct variable *variable,
                   struct object *object);

/* The variable that covers the address, or NULL. `image` gets the module that it is in. */
const struct variable *images_variable_at(const image_list *images, uint64_t runtime_address,
                                          const struct image **image);

const char *image_file_name(const struct image *image);
