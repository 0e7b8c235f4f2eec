# The reader that engines get, without its calls to libzstd. It defines the format: see spvfast/pack/spvpack.h.

from libc.stdint cimport uint32_t, uint8_t


cdef extern from *:
    """
    #define SPVPACK_NO_ZSTD
    #include "spvpack.h"
    """


cdef extern from * nogil:
    const char* SPVPACK_MAGIC

    enum:
        SPVPACK_VERSION, SPVPACK_MAX_NAME, SPVPACK_MAX_SIZE, SPVPACK_HEADER_SIZE, SPVPACK_PAGE_ENTRIES
        SPVPACK_MAX_SHAPES, SPVPACK_MAX_SHAPE_OPERANDS
        SPVPACK_LITERAL, SPVPACK_ID, SPVPACK_TEXT, SPVPACK_FRESHEST_ID
        SPVPACK_GLOBAL, SPVPACK_VALUE, SPVPACK_VARIABLE
        SPVPACK_NO_TYPE, SPVPACK_STATED_TYPE, SPVPACK_FIRST_TYPE, SPVPACK_SECOND_TYPE
        SPVPACK_NEW, SPVPACK_NEW_AWAITED, SPVPACK_LATEST, SPVPACK_BY_MENTION, SPVPACK_BY_DEFINITION
        SPVPACK_SAME_MENTION, SPVPACK_NEXT_MENTION, SPVPACK_DEEPER
        SPVPACK_FRESH, SPVPACK_USED, SPVPACK_VARIABLES, SPVPACK_AWAITED, SPVPACK_BUCKETS, SPVPACK_BUCKET_DEPTH

    ctypedef enum spvpack_status:
        SPVPACK_OK, SPVPACK_NOT_FOUND, SPVPACK_NOT_A_PACK, SPVPACK_NEWER_VERSION, SPVPACK_TRUNCATED, SPVPACK_DAMAGED
        SPVPACK_TOO_LARGE, SPVPACK_NO_MEMORY

    ctypedef struct spvpack_cursor:
        const uint8_t* next
        int failed

    ctypedef struct spvpack_id:
        uint32_t number, role, hash, definition

    ctypedef struct spvpack_list:
        pass

    ctypedef struct spvpack_model:
        spvpack_cursor numbers
        uint32_t id_count, result_count, highest_number, last_mentioned_number, last_result_number
        uint32_t mention_mark, definition_mark
        spvpack_list fresh, used, variables, awaited
        uint32_t** buckets
        spvpack_id* ids

    ctypedef struct spvpack:
        uint32_t count, version, size, is_solid
        spvpack_cursor shared_frame, body, dictionary

    ctypedef struct spvpack_entry:
        uint32_t offset, size, name_length
        char* name

    ctypedef struct spvpack_decoder:
        uint32_t* words
        size_t word_count

    spvpack_cursor spvpack_cursor_on(const uint8_t* bytes, size_t size)
    spvpack_cursor spvpack_range(spvpack_cursor whole, size_t offset, size_t size)
    size_t spvpack_left(const spvpack_cursor* cursor)

    void spvpack_start_model(spvpack_model* model, spvpack_id* ids)
    uint32_t* spvpack_item(spvpack_list* list, uint32_t place)
    uint32_t spvpack_mix(uint32_t hash, uint32_t value)
    uint32_t spvpack_bucket_of(uint32_t hash)
    uint32_t spvpack_new_id(spvpack_model* model, uint32_t base)
    uint32_t spvpack_resolve(spvpack_model* model, uint32_t code, spvpack_cursor* rest)
    uint32_t spvpack_resolve_result(spvpack_model* model, uint32_t code, spvpack_cursor* rest)
    uint32_t spvpack_predict_type(const spvpack_model* model, uint32_t rule, uint32_t first, uint32_t second)
    void spvpack_define(
        spvpack_model* model, uint32_t slot, uint32_t role, uint32_t hash, uint32_t type, uint32_t first
    )

    spvpack_status spvpack_read_header(spvpack* pack, const void* bytes, size_t size)
    spvpack_status spvpack_read_shared(spvpack* pack, const void* content, size_t size)
    uint32_t spvpack_page_count(const spvpack* pack)
    spvpack_cursor spvpack_open_page(const spvpack* pack, uint32_t page, int verify, spvpack_entry* entry)
    spvpack_status spvpack_next_entry(spvpack_cursor* page, spvpack_entry* entry)
    spvpack_status spvpack_find(const spvpack* pack, const char* name, spvpack_entry* entry)
    spvpack_status spvpack_content_size(spvpack_cursor frame, size_t* size)
    spvpack_status spvpack_decode(const spvpack* pack, spvpack_decoder* decoder, spvpack_cursor stream)
    void spvpack_free_decoder(spvpack_decoder* decoder)
    void spvpack_close(spvpack* pack)
