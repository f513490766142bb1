/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The part of the Python walk that identifies a code object. See walk.h for what the includer provides.
 *
 * A freed code object's address is soon reused, and so are those of its strings. So a frame carries a fingerprint of
 * what its code object says, and the names are copied in the same instant if that fingerprint is new. */
#pragma once

#include "bpf/shared.h"

enum {
    PYTHON_MIN_ADDRESS = 1 << 16,
    PYTHON_REFERENCE_TAG_MASK = 3,
    PYTHON_MAX_TEXT_SIZE = 4096,
    PYTHON_MAX_LINE_TABLE_SIZE = 256 << 10,
};

#define PYTHON_ADDRESS_MASK 0x0000ffffffffffffULL

/* These two give 0 for what cannot be read. */
WALKER_FUNCTION __u64 read_word(struct python_walker *walker, __u64 address)
{
    __u64 word;
    return walker_read(walker, address, &word, sizeof word) ? word : 0;
}

WALKER_FUNCTION __s32 read_int(struct python_walker *walker, __u64 address)
{
    __s32 number;
    return walker_read(walker, address, &number, sizeof number) ? number : 0;
}

/* BPF cannot fault a page in. User space can, so that the next sample finds it there. */
WALKER_FUNCTION void note_missing(struct python_walker *walker, __u64 address)
{
    if (address >= PYTHON_MIN_ADDRESS)
        walker->walk.result.missing_address = address;
}

/* For a word that the thread itself may not have touched for long. */
WALKER_FUNCTION __u64 read_needed_word(struct python_walker *walker, __u64 address)
{
    __u64 word;
    if (walker_read(walker, address, &word, sizeof word))
        return word;
    note_missing(walker, address);
    return 0;
}

WALKER_FUNCTION int read_into_buffer(struct python_walker *walker, __u64 address, __u64 size)
{
    __asm__ volatile("" : "+r"(size)); /* Keeps the check where the BPF verifier can follow it. */
    return size <= PYTHON_BUFFER_SIZE && walker_read(walker, address, walker->walk.buffer, size);
}

WALKER_FUNCTION __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

/* Hashes the size and the end, which is where long paths and names differ. 0 if the bytes cannot be read. */
WALKER_LARGE_FUNCTION __u64 hash_part(struct python_walker *walker, const struct code_part *part)
{
    if (!walker || !part)
        return 0;
    __u64 *words = walker->walk.buffer;
    __u64 size = part->size < PYTHON_BUFFER_SIZE ? part->size : PYTHON_BUFFER_SIZE, hash = mix(part->size, 1);
    for (__u64 i = 0; i < PYTHON_BUFFER_SIZE / sizeof *words; i++)
        words[i] = 0;
    if (!read_into_buffer(walker, part->address + part->size - size, size))
        return 0;
    for (__u64 i = 0; i < PYTHON_BUFFER_SIZE / sizeof *words; i++)
        hash = mix(hash, words[i]);
    return hash | 1;
}

WALKER_LARGE_FUNCTION __u64 hash_text(struct python_walker *walker, __u64 text, struct code_part *part)
{
    if (!walker || !part)
        return 0;
    const struct python_layout *layout = &walker->walk.layout;
    __u32 state = (__u32)read_int(walker, text + layout->text_state);
    __u64 length = read_word(walker, text + layout->text_length), width = state >> layout->text_kind_shift & 7;
    if (!(state >> layout->text_compact_shift & 1) || (width != 1 && width != 2 && width != 4) ||
        length > PYTHON_MAX_TEXT_SIZE)
        return 0;
    part->address =
        text + (state >> layout->text_ascii_shift & 1 ? layout->text_ascii_data : layout->text_compact_data);
    part->size = (__u32)(length * width);
    part->width = (__u32)width;
    return hash_part(walker, part);
}

/* By the sizes of its instances. The type's address depends on how Python was linked, and its name is in read-only
 * data, which a forked child has not paged in. */
WALKER_FUNCTION int is_code_type(struct python_walker *walker, __u64 type)
{
    const struct python_layout *layout = &walker->walk.layout;
    return read_needed_word(walker, type + layout->type_basic_size) == layout->code_basic_size &&
           read_word(walker, type + layout->type_item_size) == layout->code_item_size;
}

/* False if that is no code object. */
WALKER_LARGE_FUNCTION int look_at_code(struct python_walker *walker, __u64 code)
{
    if (!walker)
        return 0;
    struct python_walk *walk = &walker->walk;
    __u64 type = read_needed_word(walker, code + walk->layout.object_type);
    if (!type || (type != walk->code_type && !is_code_type(walker, type)))
        return 0;
    walk->code_type = type;
    walk->code_address = code;
    walk->first_traceable_offset = 2 * (__s64)read_int(walker, code + walk->layout.code_first_traceable);
    walk->has_fingerprint = 0;
    return 1;
}

WALKER_FUNCTION __u64 compute_fingerprint(struct python_walker *walker)
{
    struct python_walk *walk = &walker->walk;
    const struct python_layout *layout = &walk->layout;
    struct runtime_code *code = &walk->code;
    __u64 file = read_word(walker, walk->code_address + layout->code_file);
    if (!file || file != walk->file_address)
        walk->file_hash = hash_text(walker, file, &code->parts[CODE_FILE]);
    walk->file_address = file;
    __u64 name = read_word(walker, walk->code_address + layout->code_name);
    __u64 name_hash = hash_text(walker, name, &code->parts[CODE_NAME]);

    __u64 table = read_word(walker, walk->code_address + layout->code_line_table);
    __u64 table_size = read_word(walker, table + layout->object_size);
    code->parts[CODE_LINE_TABLE].address = table + layout->bytes_data;
    code->parts[CODE_LINE_TABLE].size =
        (__u32)(table_size < PYTHON_MAX_LINE_TABLE_SIZE ? table_size : PYTHON_MAX_LINE_TABLE_SIZE);
    __u64 table_hash = hash_part(walker, &code->parts[CODE_LINE_TABLE]);
    code->first_line = (__u32)read_int(walker, walk->code_address + layout->code_first_line);
    code->runtime_id = RUNTIME_PYTHON;
    code->version = (__u16)layout->minor;
    if (!name_hash || !walk->file_hash || !table_hash)
        return 0;
    return mix(mix(mix(mix(code->version, name_hash), walk->file_hash), table_hash), code->first_line) | 1;
}

/* What stands for the code object last looked at if its names could not be read: its address, with some bits that tell
 * it from a later one at that address. Unlike a fingerprint, it is even. */
WALKER_FUNCTION __u64 unread_code(struct python_walker *walker)
{
    const struct python_walk *walk = &walker->walk;
    __u64 check = mix(mix(read_word(walker, walk->code_address + walk->layout.code_name),
                          read_word(walker, walk->code_address + walk->layout.code_line_table)),
                      (__u32)read_int(walker, walk->code_address + walk->layout.code_first_line));
    return (check & ~PYTHON_ADDRESS_MASK) | (walk->code_address & PYTHON_ADDRESS_MASK & ~1ULL);
}

/* Of the code object last looked at; 0 if its names could not be copied. */
WALKER_LARGE_FUNCTION __u64 fingerprint_code(struct python_walker *walker)
{
    if (!walker)
        return 0;
    struct python_walk *walk = &walker->walk;
    if (!walk->has_fingerprint) {
        walk->has_fingerprint = 1;
        walk->code.fingerprint = compute_fingerprint(walker);
        if (walk->code.fingerprint && !walker_keep_code(walker))
            walk->code.fingerprint = 0;
    }
    return walk->code.fingerprint;
}
