/* The rows of the grammar's tables. tables.pxd says what the fields mean, and scripts/codegen/tables.py fills them. */
#pragma once
#include <stdint.h>

typedef struct { uint8_t kind, optional; int8_t step; } GrammarRule;
typedef struct {
    const char* name;
    uint32_t value;
    uint16_t rules;
    uint8_t result_at, group;
    uint16_t capabilities, extensions;
    uint8_t first_version, last_version;
} GrammarEntry;
typedef struct {
    const char *name, *import_name;
    uint16_t first, count, direct_first, direct_count;
    uint8_t category, has_parameters;
} GrammarTable;
typedef struct { const char* name; uint16_t entry; uint8_t kind; } GrammarAlias;
typedef struct { uint8_t result_at, group, section, flags; } GrammarTraits;
typedef struct {
    uint8_t mask[16];
    uint64_t tally;
    uint16_t lengths, rules;
    int8_t result_bits;
    uint8_t result_at, fixed, tail_kind;
} GrammarShape;
