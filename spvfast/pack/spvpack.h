/* spvpack.h reads the packs of SPIR-V modules that `spvfast pack` writes. It is C99, also compiles as C++, and needs
 * only libzstd. It is part of spvfast, under the MIT licence. spvfast's docs/pack-format.md specifies the format.
 *
 *     spvpack pack;
 *     spvpack_decoder decoder = {0};
 *     spvpack_status status = spvpack_open(&pack, bytes, size);
 *     if (!status) status = spvpack_load(&pack, &decoder, "mesh.vert.spv");
 *     if (!status) make_shader(decoder.words, decoder.word_count);
 *     else puts(spvpack_message(status));
 *     spvpack_free_decoder(&decoder);
 *     spvpack_close(&pack);
 *
 * The bytes may have any alignment, and must stay in place until the pack is closed. An open pack never changes, so
 * threads can share it if each has a decoder of its own. No content of the bytes makes the reader leave its memory.
 *
 * Define these before including the file if you need them:
 *     SPVPACK_MAX_SIZE                 refuse a frame or a module of this many bytes or more; at most 1 GiB
 *     SPVPACK_REALLOC, SPVPACK_FREE    your allocator; libzstd still uses its own
 *     SPVPACK_NO_ZSTD                  leave out the last part of this file, and decompress the frames yourself
 */
#ifndef SPVPACK_H
#define SPVPACK_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifndef SPVPACK_NO_ZSTD
#include <zstd.h>
#endif

#ifndef SPVPACK_MAX_SIZE
#define SPVPACK_MAX_SIZE 0x40000000u
#endif
#ifndef SPVPACK_REALLOC
#define SPVPACK_REALLOC realloc
#define SPVPACK_FREE free
#endif
#ifndef SPVPACK_SPARE_ITEMS
#define SPVPACK_SPARE_ITEMS(count) ((count) / 2 + 256) /* The room that a growing array gets beyond its need. */
#endif

#define SPVPACK_MAGIC "\x89SPVPK\r\n"

enum {
    SPVPACK_VERSION = 1,
    SPVPACK_MAX_NAME = 1023,
    SPVPACK_HEADER_SIZE = 36,
    SPVPACK_PAGE_ENTRIES = 32,
    SPVPACK_MAX_SHAPES = 4095,
    SPVPACK_MAX_SHAPE_OPERANDS = 64
};

typedef enum {
    SPVPACK_OK,
    SPVPACK_NOT_FOUND,
    SPVPACK_NOT_A_PACK,
    SPVPACK_NEWER_VERSION,
    SPVPACK_TRUNCATED,
    SPVPACK_DAMAGED,
    SPVPACK_TOO_LARGE,
    SPVPACK_NO_MEMORY
} spvpack_status;

static inline const char *spvpack_message(spvpack_status status) {
    switch (status) {
    case SPVPACK_OK: return "no error";
    case SPVPACK_NOT_FOUND: return "the pack has no such module";
    case SPVPACK_NOT_A_PACK: return "the data is not a pack";
    case SPVPACK_NEWER_VERSION: return "the pack needs a newer reader";
    case SPVPACK_TRUNCATED: return "the pack is truncated";
    case SPVPACK_DAMAGED: return "the pack is damaged";
    case SPVPACK_TOO_LARGE: return "the pack claims a size that is past the reader's limit";
    case SPVPACK_NO_MEMORY: return "out of memory";
    }
    return "unknown status";
}

/* ---- Bytes. Every read goes through a cursor. After its first failure it stays failed, and gives zeros. ---- */

typedef struct {
    const uint8_t *next, *end;
    int failed;
} spvpack_cursor;

static inline spvpack_cursor spvpack_cursor_on(const uint8_t *bytes, size_t size) {
    spvpack_cursor cursor;
    cursor.next = bytes;
    cursor.end = bytes + size;
    cursor.failed = 0;
    return cursor;
}

static inline uint32_t spvpack_fail(spvpack_cursor *in) {
    in->next = in->end;
    in->failed = 1;
    return 0;
}

static inline size_t spvpack_left(const spvpack_cursor *in) { return (size_t)(in->end - in->next); }

static inline uint32_t spvpack_byte(spvpack_cursor *in) { return in->next < in->end ? *in->next++ : spvpack_fail(in); }

static inline uint32_t spvpack_fixed(spvpack_cursor *in, unsigned size) {
    uint32_t value = 0;
    for (unsigned i = 0; i < size; i++) value |= spvpack_byte(in) << 8 * i;
    return value;
}

static inline uint32_t spvpack_varint(spvpack_cursor *in) {
    uint32_t byte = spvpack_byte(in), value = byte & 127;
    for (unsigned shift = 7; byte > 127; shift += 7) {
        byte = spvpack_byte(in);
        if (shift == 28 && byte > 15) return spvpack_fail(in);
        value |= (byte & 127) << shift;
    }
    return value;
}

/* A difference, to be added modulo 2^32. */
static inline uint32_t spvpack_step(spvpack_cursor *in) {
    uint32_t value = spvpack_varint(in);
    return value >> 1 ^ (0u - (value & 1));
}

/* A cursor on the next `size` bytes. */
static inline spvpack_cursor spvpack_part(spvpack_cursor *in, size_t size) {
    if (size > spvpack_left(in)) size = spvpack_fail(in);
    spvpack_cursor part = spvpack_cursor_on(in->next, size);
    part.failed = in->failed;
    in->next += size;
    return part;
}

static inline spvpack_cursor spvpack_range(spvpack_cursor whole, size_t offset, size_t size) {
    spvpack_part(&whole, offset);
    return spvpack_part(&whole, size);
}

/* Make an array hold at least `count` items. It returns NULL, and keeps the array, if memory runs out. */
static inline void *spvpack_grow(void *items, size_t *capacity, size_t count, size_t item_size) {
    if (count > SIZE_MAX / 4 / item_size) return NULL;
    count += SPVPACK_SPARE_ITEMS(count);
    items = SPVPACK_REALLOC(items, count * item_size);
    if (items) *capacity = count;
    return items;
}

/* ---- The model: what is known about a module's ids so far. It knows no opcode, and so no grammar. ---- */

enum { SPVPACK_LITERAL, SPVPACK_ID, SPVPACK_TEXT, SPVPACK_FRESHEST_ID };
enum { SPVPACK_NO_RESULT, SPVPACK_GLOBAL, SPVPACK_VALUE, SPVPACK_VARIABLE };
enum { SPVPACK_NO_TYPE, SPVPACK_STATED_TYPE, SPVPACK_FIRST_TYPE, SPVPACK_INNER_TYPE, SPVPACK_SECOND_TYPE };

/* The byte that starts a reference to an id. The last five are the starts of ranges. */
enum {
    SPVPACK_NEW,
    SPVPACK_NEW_AWAITED,
    SPVPACK_LATEST,
    SPVPACK_BY_MENTION,
    SPVPACK_BY_DEFINITION,
    SPVPACK_SAME_MENTION,
    SPVPACK_NEXT_MENTION,
    SPVPACK_DEEPER, /* It and the next two values choose the second, third or fourth id of a bucket. */
    SPVPACK_FRESH = 16,
    SPVPACK_USED = 32,
    SPVPACK_VARIABLES = 64,
    SPVPACK_AWAITED = 80,
    SPVPACK_BUCKETS = 96
};

enum { SPVPACK_BUCKET_COUNT = 160, SPVPACK_BUCKET_DEPTH = 4, SPVPACK_LIST_SIZE = 32 };

typedef struct {
    uint32_t opcode, role, is_new, type_rule, count;
    const uint8_t *kinds; /* One for each of `count` operands. */
} spvpack_shape;

/* An id's slot is its place in the order of first mention. Slot 0 is all zero, and stands for no id. */
typedef struct {
    uint32_t number; /* What the module calls it. */
    uint32_t role, hash;
    uint32_t type, inner; /* The slots of its type and of its first id operand. */
    uint32_t definition;  /* For the record at index n, this is the slot of the module's nth result. */
} spvpack_id;

/* A ring of slots. The front is at `front`, and older ones follow it. */
typedef struct {
    uint32_t slots[SPVPACK_LIST_SIZE], front;
} spvpack_list;

typedef struct {
    spvpack_cursor numbers;
    uint32_t id_count, result_count, highest_number, last_mentioned_number, last_result_number;
    uint32_t mention_mark, definition_mark;
    spvpack_list fresh, used, variables, awaited;
    uint32_t buckets[SPVPACK_BUCKET_COUNT][SPVPACK_BUCKET_DEPTH];
    spvpack_id *ids; /* The caller keeps room for the new ids of one more instruction. */
} spvpack_model;

static inline void spvpack_start_model(spvpack_model *model, spvpack_id *ids) {
    memset(model, 0, sizeof *model);
    memset(ids, 0, sizeof *ids);
    model->ids = ids;
}

static inline uint32_t *spvpack_item(spvpack_list *list, uint32_t place) {
    return &list->slots[(list->front + place) % SPVPACK_LIST_SIZE];
}

static inline uint32_t spvpack_push(spvpack_list *list, uint32_t slot) {
    list->front--;
    return *spvpack_item(list, 0) = slot;
}

static inline uint32_t spvpack_take(spvpack_list *list, uint32_t place) {
    uint32_t slot = *spvpack_item(list, place);
    for (; place; place--) *spvpack_item(list, place) = *spvpack_item(list, place - 1);
    *spvpack_item(list, 0) = 0;
    list->front++;
    return slot;
}

static inline uint32_t spvpack_mix(uint32_t hash, uint32_t value) {
    hash = (hash ^ value) * 0x9E3779B1u;
    return hash ^ hash >> 15;
}

static inline uint32_t spvpack_bucket_of(uint32_t hash) { return (hash >> 16) * SPVPACK_BUCKET_COUNT >> 16; }

/* Give the next slot to an id. Its number is a step from `base`, or else follows the highest so far. */
static inline uint32_t spvpack_new_id(spvpack_model *model, uint32_t base) {
    uint32_t step = model->numbers.next < model->numbers.end ? spvpack_step(&model->numbers) : 0;
    spvpack_id *id = &model->ids[++model->id_count];
    memset(id, 0, sizeof *id);
    id->number = step ? base + step : model->highest_number + 1;
    if (id->number > model->highest_number) model->highest_number = id->number;
    return model->id_count;
}

static inline uint32_t spvpack_move_mention_mark(spvpack_model *model, uint32_t step) {
    model->mention_mark += step;
    return model->mention_mark <= model->id_count ? model->mention_mark : 0;
}

/* The references that use no list. */
static inline uint32_t spvpack_resolve_other(spvpack_model *model, uint32_t code, spvpack_cursor *in) {
    uint32_t slot;
    switch (code) {
    case SPVPACK_NEW:
    case SPVPACK_NEW_AWAITED:
        slot = spvpack_new_id(model, model->last_mentioned_number);
        model->last_mentioned_number = model->ids[slot].number;
        return code == SPVPACK_NEW ? (model->mention_mark = slot) : spvpack_push(&model->awaited, slot);
    case SPVPACK_LATEST: return model->ids[model->result_count].definition;
    case SPVPACK_BY_MENTION: return spvpack_move_mention_mark(model, spvpack_step(in));
    case SPVPACK_SAME_MENTION: return spvpack_move_mention_mark(model, 0);
    case SPVPACK_NEXT_MENTION: return spvpack_move_mention_mark(model, 1);
    case SPVPACK_BY_DEFINITION:
        model->definition_mark += spvpack_step(in);
        if (model->definition_mark > model->result_count) return 0;
        slot = model->ids[model->definition_mark].definition;
        return spvpack_push(model->ids[slot].role == SPVPACK_VARIABLE ? &model->variables : &model->used, slot);
    case SPVPACK_DEEPER:
    case SPVPACK_DEEPER + 1:
    case SPVPACK_DEEPER + 2:
        slot = spvpack_byte(in) - SPVPACK_BUCKETS;
        return slot < SPVPACK_BUCKET_COUNT ? model->buckets[slot][code - SPVPACK_DEEPER + 1] : 0;
    default: return 0;
    }
}

/* The slot that a reference names, or 0 if it is wrong. `code` is its first byte, and `in` holds any others. */
static inline uint32_t spvpack_resolve(spvpack_model *model, uint32_t code, spvpack_cursor *in) {
    if (code >= SPVPACK_BUCKETS) return model->buckets[code - SPVPACK_BUCKETS][0];
    if (code >= SPVPACK_AWAITED) return *spvpack_item(&model->awaited, code - SPVPACK_AWAITED);
    if (code >= SPVPACK_VARIABLES)
        return spvpack_push(&model->variables, spvpack_take(&model->variables, code - SPVPACK_VARIABLES));
    if (code >= SPVPACK_USED) return spvpack_push(&model->used, spvpack_take(&model->used, code - SPVPACK_USED));
    if (code >= SPVPACK_FRESH) return spvpack_push(&model->used, spvpack_take(&model->fresh, code - SPVPACK_FRESH));
    return spvpack_resolve_other(model, code, in);
}

/* The same for a result that has been mentioned already. It is no longer awaited. */
static inline uint32_t spvpack_resolve_result(spvpack_model *model, uint32_t code, spvpack_cursor *in) {
    if (code >= SPVPACK_AWAITED && code < SPVPACK_BUCKETS) return spvpack_take(&model->awaited, code - SPVPACK_AWAITED);
    return spvpack_resolve_other(model, code, in);
}

/* The slot of the type that a rule predicts from the first two id operands, or 0. */
static inline uint32_t spvpack_predict_type(const spvpack_model *model, uint32_t rule, uint32_t first,
                                            uint32_t second) {
    uint32_t type = model->ids[rule == SPVPACK_SECOND_TYPE ? second : first].type;
    return rule == SPVPACK_INNER_TYPE ? model->ids[type].inner : type;
}

/* Record the result of an instruction. `slot` must have no role yet. */
static inline void spvpack_define(spvpack_model *model, uint32_t slot, uint32_t role, uint32_t hash, uint32_t type,
                                  uint32_t first) {
    spvpack_id *id = &model->ids[slot];
    id->role = role;
    id->hash = spvpack_mix(hash, model->ids[type].hash);
    id->type = type;
    id->inner = first;
    model->ids[++model->result_count].definition = slot;
    model->last_result_number = id->number;
    if (role == SPVPACK_GLOBAL) {
        uint32_t *bucket = model->buckets[spvpack_bucket_of(id->hash)];
        for (unsigned depth = 0; depth < SPVPACK_BUCKET_DEPTH; depth++) {
            if (!bucket[depth]) {
                bucket[depth] = slot;
                return;
            }
        }
    }
    spvpack_push(role == SPVPACK_VARIABLE ? &model->variables : &model->fresh, slot);
}

/* ---- The container. ---- */

typedef struct {
    uint32_t count; /* How many names the pack has. */
    uint32_t version, size, is_solid;
    /* The rest is private. */
    spvpack_cursor index, shared_frame;
    spvpack_cursor body; /* The modules' frames, or in a solid pack their streams. */
    spvpack_cursor dictionary;
    spvpack_shape *shapes;
    uint32_t shape_count;
    uint32_t crc_table[256];
    void *shared, *zstd_dictionary;
} spvpack;

/* A name, and where its module is. Names of equal modules have the same offset. */
typedef struct {
    uint32_t offset, size, name_length;
    char name[SPVPACK_MAX_NAME + 1];
} spvpack_entry;

static inline uint32_t spvpack_crc(const spvpack *pack, uint32_t crc, spvpack_cursor in) {
    crc = ~crc;
    while (in.next < in.end) crc = pack->crc_table[(crc ^ *in.next++) & 255] ^ crc >> 8;
    return ~crc;
}

static inline uint32_t spvpack_page_count(const spvpack *pack) {
    return pack->count / SPVPACK_PAGE_ENTRIES + (pack->count % SPVPACK_PAGE_ENTRIES != 0);
}

/* The first step of opening. After it, names can be found. */
static inline spvpack_status spvpack_read_header(spvpack *pack, const void *bytes, size_t size) {
    memset(pack, 0, sizeof *pack);
    if (!size || memcmp(bytes, SPVPACK_MAGIC, size < 8 ? size : 8)) return SPVPACK_NOT_A_PACK;
    for (uint32_t i = 0; i < 256; i++) {
        uint32_t crc = i;
        for (unsigned bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1) * 0xEDB88320u;
        pack->crc_table[i] = crc;
    }
    spvpack_cursor whole = spvpack_cursor_on((const uint8_t *)bytes, size), in = whole;
    spvpack_part(&in, 8);
    pack->version = spvpack_fixed(&in, 4);
    if (pack->version > SPVPACK_VERSION) return SPVPACK_NEWER_VERSION;
    pack->size = spvpack_fixed(&in, 4);
    pack->is_solid = spvpack_fixed(&in, 4);
    pack->count = spvpack_fixed(&in, 4);
    uint32_t index_size = spvpack_fixed(&in, 4), shared_size = spvpack_fixed(&in, 4), crc = spvpack_fixed(&in, 4);
    if (in.failed) return SPVPACK_TRUNCATED;
    if (crc != spvpack_crc(pack, 0, spvpack_range(whole, 0, SPVPACK_HEADER_SIZE - 4))) return SPVPACK_DAMAGED;
    if (pack->size > size) return SPVPACK_TRUNCATED;
    in = spvpack_range(whole, 0, pack->size);
    spvpack_part(&in, SPVPACK_HEADER_SIZE);
    pack->index = spvpack_part(&in, index_size);
    pack->shared_frame = spvpack_part(&in, shared_size);
    pack->body = in;
    if (in.failed || !pack->version || pack->is_solid > 1) return SPVPACK_DAMAGED;
    return pack->count > index_size / 4 ? SPVPACK_DAMAGED : SPVPACK_OK; /* An entry takes at least four bytes. */
}

/* The entries of a page of the index, ready for spvpack_next_entry. */
static inline spvpack_cursor spvpack_open_page(const spvpack *pack, uint32_t page, int verify, spvpack_entry *entry) {
    spvpack_cursor bounds = spvpack_range(pack->index, 4 * (size_t)page, 8);
    uint32_t start = spvpack_fixed(&bounds, 4), end = spvpack_fixed(&bounds, 4);
    spvpack_cursor in = spvpack_range(pack->index, start, end - start);
    uint32_t crc = spvpack_fixed(&in, 4);
    if (verify && crc != spvpack_crc(pack, page, in)) spvpack_fail(&in);
    entry->offset = entry->size = entry->name_length = 0;
    return in;
}

/* An entry is stored as its difference from the one before, which `entry` must hold. */
static inline spvpack_status spvpack_next_entry(spvpack_cursor *in, spvpack_entry *entry) {
    uint32_t kept = spvpack_varint(in), added = spvpack_varint(in);
    spvpack_cursor ending = spvpack_part(in, added);
    uint32_t size = spvpack_varint(in);
    entry->offset = size & 1 ? spvpack_varint(in) : entry->offset + entry->size;
    entry->size = size >> 1;
    if (in->failed || kept > entry->name_length || added > SPVPACK_MAX_NAME - kept) return SPVPACK_DAMAGED;
    for (uint32_t i = 0; i < added; i++)
        if (!(entry->name[kept + i] = (char)ending.next[i])) return SPVPACK_DAMAGED;
    entry->name_length = kept + added;
    entry->name[entry->name_length] = 0;
    return added ? SPVPACK_OK : SPVPACK_DAMAGED;
}

/* The entry at an index below `pack->count`. Entries are in the order in which strcmp puts their names. */
static inline spvpack_status spvpack_entry_at(const spvpack *pack, uint32_t index, spvpack_entry *entry) {
    if (index >= pack->count) return SPVPACK_NOT_FOUND;
    spvpack_cursor in = spvpack_open_page(pack, index / SPVPACK_PAGE_ENTRIES, 1, entry);
    spvpack_status status = SPVPACK_OK;
    for (uint32_t i = 0; !status && i <= index % SPVPACK_PAGE_ENTRIES; i++) status = spvpack_next_entry(&in, entry);
    return status;
}

/* The entry with this name, which must not lie in `entry`. */
static inline spvpack_status spvpack_find(const spvpack *pack, const char *name, spvpack_entry *entry) {
    uint32_t page = 0, limit = spvpack_page_count(pack);
    spvpack_cursor in;
    /* The search verifies no page. The answer then comes from verified pages alone, so damage cannot change it. */
    while (limit - page > 1) {
        uint32_t middle = page + (limit - page) / 2;
        in = spvpack_open_page(pack, middle, 0, entry);
        if (spvpack_next_entry(&in, entry)) return SPVPACK_DAMAGED;
        if (strcmp(entry->name, name) <= 0) page = middle;
        else limit = middle;
    }
    for (uint32_t index = page * SPVPACK_PAGE_ENTRIES; index < pack->count; index++) {
        if (index % SPVPACK_PAGE_ENTRIES == 0) in = spvpack_open_page(pack, index / SPVPACK_PAGE_ENTRIES, 1, entry);
        if (spvpack_next_entry(&in, entry)) return SPVPACK_DAMAGED;
        int order = strcmp(entry->name, name);
        if (order >= 0) return order ? SPVPACK_NOT_FOUND : SPVPACK_OK;
    }
    return SPVPACK_NOT_FOUND;
}

/* The size of a zstd frame's content, if it is one that can be true and that is within the limit. */
static inline spvpack_status spvpack_content_size(spvpack_cursor frame, size_t *size) {
    size_t frame_size = spvpack_left(&frame);
    uint32_t magic = spvpack_fixed(&frame, 4), flags = spvpack_byte(&frame), width = 1u << (flags >> 6);
    int has_window = !(flags & 32);
    if (has_window) spvpack_byte(&frame);
    uint32_t low = spvpack_fixed(&frame, width < 4 ? width : 4) + (width == 2 ? 256 : 0);
    uint32_t high = width == 8 ? spvpack_fixed(&frame, 4) : 0;
    /* The frame must have a checksum and a size, and must name no dictionary. */
    if (frame.failed || magic != 0xFD2FB528u || (flags & 31) != 4 || (has_window && width == 1)) return SPVPACK_DAMAGED;
    if (high || low >= SPVPACK_MAX_SIZE) return SPVPACK_TOO_LARGE;
    *size = low;
    /* At best, four bytes stand for a block of 128 KiB. */
    return low && low / 32768 <= frame_size ? SPVPACK_OK : SPVPACK_DAMAGED;
}

static inline void spvpack_read_shape(spvpack_cursor *in, spvpack_shape *shape) {
    shape->opcode = spvpack_varint(in);
    uint32_t form = spvpack_byte(in);
    shape->role = form & 3;
    shape->is_new = form >> 2 & 1;
    shape->type_rule = form >> 3;
    shape->count = spvpack_varint(in);
    shape->kinds = spvpack_part(in, shape->count).next;
    if (shape->opcode > 0xFFFF || shape->count > 0xFFFF) spvpack_fail(in);
    if (shape->type_rule > SPVPACK_SECOND_TYPE || (form && !shape->role)) spvpack_fail(in);
}

/* The second step of opening takes the content of the shared frame, which must stay until the pack is closed. */
static inline spvpack_status spvpack_read_shared(spvpack *pack, const void *content, size_t size) {
    spvpack_cursor in = spvpack_cursor_on((const uint8_t *)content, size);
    uint32_t count = spvpack_varint(&in);
    if (count > SPVPACK_MAX_SHAPES) return SPVPACK_DAMAGED;
    pack->shapes = (spvpack_shape *)SPVPACK_REALLOC(NULL, (count + 1) * sizeof(spvpack_shape));
    if (!pack->shapes) return SPVPACK_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++) {
        spvpack_read_shape(&in, &pack->shapes[i]);
        if (in.failed || pack->shapes[i].count > SPVPACK_MAX_SHAPE_OPERANDS) return SPVPACK_DAMAGED;
    }
    pack->shape_count = count;
    if (pack->is_solid) pack->body = in;
    else pack->dictionary = in;
    return in.failed ? SPVPACK_DAMAGED : SPVPACK_OK;
}

/* ---- From a module's stream to its words. ---- */

/* Start it as all zero. It keeps its memory from one module to the next, and serves any number of packs. */
typedef struct {
    uint32_t *words; /* The module that was read last. It stays until the decoder is used again or freed. */
    size_t word_count;
    /* The rest is private. */
    spvpack_id *ids;
    void *stream, *zstd;
    size_t word_capacity, id_capacity, stream_capacity;
} spvpack_decoder;

static inline spvpack_status spvpack_reserve(spvpack_decoder *decoder, size_t word_count, size_t id_count) {
    if (word_count > decoder->word_capacity) {
        void *words = spvpack_grow(decoder->words, &decoder->word_capacity, word_count, sizeof(uint32_t));
        if (!words) return SPVPACK_NO_MEMORY;
        decoder->words = (uint32_t *)words;
    }
    if (id_count > decoder->id_capacity) {
        void *ids = spvpack_grow(decoder->ids, &decoder->id_capacity, id_count, sizeof(spvpack_id));
        if (!ids) return SPVPACK_NO_MEMORY;
        decoder->ids = (spvpack_id *)ids;
    }
    return SPVPACK_OK;
}

/* Copy text with its closing zero, and pad it to whole words. */
static inline uint32_t *spvpack_read_text(spvpack_cursor *in, uint32_t *out, uint32_t *hash) {
    uint32_t byte;
    do {
        uint32_t word = 0, shift = 0;
        do word |= (byte = spvpack_byte(in)) << shift;
        while (byte && (shift += 8) < 32);
        *hash = spvpack_mix(*hash, *out++ = word);
    } while (byte);
    return out;
}

/* Write one instruction at `start`, and return its end. On failure `in` fails. */
static inline uint32_t *spvpack_read_instruction(spvpack_model *model, const spvpack_shape *shape, spvpack_cursor *in,
                                                 uint32_t *start) {
    uint32_t *result_word = start + 1 + (shape->type_rule != 0), *out = result_word + (shape->role != 0);
    uint32_t hash = shape->opcode, first = 0, second = 0, type = 0;
    for (uint32_t i = 0; i < shape->count; i++) {
        uint32_t kind = shape->kinds[i];
        if (kind == SPVPACK_ID || kind == SPVPACK_FRESHEST_ID) {
            uint32_t slot = spvpack_resolve(model, kind == SPVPACK_ID ? spvpack_byte(in) : (uint32_t)SPVPACK_FRESH, in);
            if (!slot) spvpack_fail(in);
            second = second || !first ? second : slot;
            first = first ? first : slot;
            hash = spvpack_mix(hash, model->ids[slot].hash);
            *out++ = model->ids[slot].number;
        } else if (kind == SPVPACK_LITERAL) {
            hash = spvpack_mix(hash, *out++ = spvpack_varint(in));
        } else if (kind == SPVPACK_TEXT) {
            out = spvpack_read_text(in, out, &hash);
        } else {
            spvpack_fail(in);
        }
    }
    if (shape->type_rule) {
        type = shape->type_rule == SPVPACK_STATED_TYPE ? spvpack_resolve(model, spvpack_byte(in), in)
                                                       : spvpack_predict_type(model, shape->type_rule, first, second);
        if (!type) spvpack_fail(in);
        start[1] = model->ids[type].number;
    }
    if (shape->role) {
        uint32_t slot = shape->is_new ? spvpack_new_id(model, model->last_result_number)
                                      : spvpack_resolve_result(model, spvpack_byte(in), in);
        if (!slot || model->ids[slot].role) spvpack_fail(in);
        else spvpack_define(model, slot, shape->role, hash, type, first);
        *result_word = model->ids[slot].number;
    }
    if (out - start > 0xFFFF) spvpack_fail(in);
    *start = (uint32_t)(out - start) << 16 | shape->opcode;
    return out;
}

/* Decode a module's stream into `decoder->words`. */
static inline spvpack_status spvpack_decode(const spvpack *pack, spvpack_decoder *decoder, spvpack_cursor in) {
    spvpack_model model;
    size_t count = 5;
    decoder->word_count = 0;
    if (spvpack_reserve(decoder, count, 1)) return SPVPACK_NO_MEMORY;
    spvpack_start_model(&model, decoder->ids);
    decoder->words[0] = 0x07230203u;
    decoder->words[1] = spvpack_varint(&in);
    decoder->words[2] = spvpack_varint(&in);
    decoder->words[3] = spvpack_step(&in);
    decoder->words[4] = spvpack_varint(&in);
    model.numbers = spvpack_part(&in, spvpack_varint(&in));
    while (in.next < in.end) {
        spvpack_shape own_shape;
        const spvpack_shape *shape = &own_shape;
        uint32_t token = spvpack_varint(&in);
        if (token > pack->shape_count) return SPVPACK_DAMAGED;
        if (token) shape = &pack->shapes[token - 1];
        else spvpack_read_shape(&in, &own_shape);
        if (in.failed) return SPVPACK_DAMAGED;
        /* An operand gives one word. Text gives one more for every four bytes that it takes from the stream. */
        size_t most_words = count + 3 + shape->count + spvpack_left(&in) / 4;
        if (spvpack_reserve(decoder, most_words, (size_t)model.id_count + shape->count + 3)) return SPVPACK_NO_MEMORY;
        model.ids = decoder->ids;
        count = (size_t)(spvpack_read_instruction(&model, shape, &in, decoder->words + count) - decoder->words);
        if (count >= SPVPACK_MAX_SIZE / 4) return SPVPACK_TOO_LARGE;
    }
    if (in.failed || model.numbers.failed || spvpack_left(&model.numbers)) return SPVPACK_DAMAGED;
    decoder->words[3] += model.highest_number + 1;
    decoder->word_count = count;
    return SPVPACK_OK;
}

/* Free what a decoder holds. It can be used again afterwards. */
static inline void spvpack_free_decoder(spvpack_decoder *decoder) {
#ifndef SPVPACK_NO_ZSTD
    ZSTD_freeDCtx((ZSTD_DCtx *)decoder->zstd);
#endif
    SPVPACK_FREE(decoder->words);
    SPVPACK_FREE(decoder->ids);
    SPVPACK_FREE(decoder->stream);
    memset(decoder, 0, sizeof *decoder);
}

/* Free what a pack holds. It is harmless on a pack that failed to open or is closed already. */
static inline void spvpack_close(spvpack *pack) {
#ifndef SPVPACK_NO_ZSTD
    ZSTD_freeDDict((ZSTD_DDict *)pack->zstd_dictionary);
#endif
    SPVPACK_FREE(pack->shapes);
    SPVPACK_FREE(pack->shared);
    memset(pack, 0, sizeof *pack);
}

/* ---- With libzstd: the calls that an engine makes. ---- */
#ifndef SPVPACK_NO_ZSTD

static inline spvpack_status spvpack_open_shared(spvpack *pack) {
    size_t size = 0;
    spvpack_status status = spvpack_content_size(pack->shared_frame, &size);
    if (status) return status;
    if (!(pack->shared = SPVPACK_REALLOC(NULL, size))) return SPVPACK_NO_MEMORY;
    if (ZSTD_decompress(pack->shared, size, pack->shared_frame.next, spvpack_left(&pack->shared_frame)) != size)
        return SPVPACK_DAMAGED;
    status = spvpack_read_shared(pack, pack->shared, size);
    if (status || pack->dictionary.next == pack->dictionary.end) return status;
    pack->zstd_dictionary = ZSTD_createDDict(pack->dictionary.next, spvpack_left(&pack->dictionary));
    return pack->zstd_dictionary ? SPVPACK_OK : SPVPACK_DAMAGED;
}

/* Open the pack that starts at `bytes`. Other data may follow it. A pack that fails to open holds no memory. */
static inline spvpack_status spvpack_open(spvpack *pack, const void *bytes, size_t size) {
    spvpack_status status = spvpack_read_header(pack, bytes, size);
    if (!status) status = spvpack_open_shared(pack);
    if (status) spvpack_close(pack);
    return status;
}

/* Put the module of an entry into `decoder->words` and `decoder->word_count`. */
static inline spvpack_status spvpack_read(const spvpack *pack, spvpack_decoder *decoder, const spvpack_entry *entry) {
    spvpack_cursor stored = spvpack_range(pack->body, entry->offset, entry->size);
    size_t size = 0;
    decoder->word_count = 0;
    if (pack->is_solid) return spvpack_decode(pack, decoder, stored);
    spvpack_status status = spvpack_content_size(stored, &size);
    if (status) return status;
    if (size > decoder->stream_capacity) {
        void *stream = spvpack_grow(decoder->stream, &decoder->stream_capacity, size, 1);
        if (!stream) return SPVPACK_NO_MEMORY;
        decoder->stream = stream;
    }
    if (!decoder->zstd && !(decoder->zstd = ZSTD_createDCtx())) return SPVPACK_NO_MEMORY;
    if (ZSTD_decompress_usingDDict((ZSTD_DCtx *)decoder->zstd, decoder->stream, size, stored.next, entry->size,
                                   (const ZSTD_DDict *)pack->zstd_dictionary) != size)
        return SPVPACK_DAMAGED;
    return spvpack_decode(pack, decoder, spvpack_cursor_on((const uint8_t *)decoder->stream, size));
}

/* The same for the module with this name. */
static inline spvpack_status spvpack_load(const spvpack *pack, spvpack_decoder *decoder, const char *name) {
    spvpack_entry entry;
    decoder->word_count = 0;
    spvpack_status status = spvpack_find(pack, name, &entry);
    return status ? status : spvpack_read(pack, decoder, &entry);
}

#endif
#endif
