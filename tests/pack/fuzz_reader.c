/* A libFuzzer target for spvpack.h; `scripts/sanitize fuzz pack SECONDS` builds and runs it.
 *
 * An input that starts with the magic is a pack, whose checksums are repaired so that the fuzzer gets past them. Any
 * other is a two-byte size, that many bytes of shared content, and a stream. */
#define SPVPACK_MAX_SIZE (1u << 24)
#define SPVPACK_SPARE_ITEMS(count) 0 /* So that AddressSanitizer sees the first word too many. */
#include "spvpack.h"

static uint8_t *copy_of(const uint8_t *bytes, size_t size) { return (uint8_t *)memcpy(malloc(size), bytes, size); }

static void require(int condition) {
    if (!condition) abort();
}

/* The words must be a header and then whole instructions. */
static void check_module(const spvpack_decoder *decoder, spvpack_status status) {
    size_t at = 5;
    while (at < decoder->word_count && decoder->words[at] >> 16) at += decoder->words[at] >> 16;
    require(decoder->word_count == (status ? 0 : at));
}

static void repair(const spvpack *pack, uint8_t *bytes, size_t checksum_at, uint32_t seed, size_t start, size_t end) {
    uint32_t crc = spvpack_crc(pack, seed, spvpack_cursor_on(bytes + start, end - start));
    memcpy(bytes + checksum_at, &crc, 4);
}

static void repair_checksums(uint8_t *bytes, size_t size) {
    spvpack pack;
    spvpack_read_header(&pack, bytes, size);
    repair(&pack, bytes, 32, 0, 0, 32);
    if (spvpack_read_header(&pack, bytes, size)) return;
    for (uint32_t page = 0; page < spvpack_page_count(&pack); page++) {
        spvpack_entry entry;
        spvpack_cursor in = spvpack_open_page(&pack, page, 0, &entry);
        size_t start = (size_t)(in.next - bytes);
        if (!in.failed) repair(&pack, bytes, start - 4, page, start, start + spvpack_left(&in));
    }
}

static void read_pack(const uint8_t *data, size_t size, spvpack_decoder *decoder) {
    uint8_t *bytes = copy_of(data, size);
    spvpack pack;
    if (size >= SPVPACK_HEADER_SIZE) repair_checksums(bytes, size);
    if (!spvpack_open(&pack, bytes, size)) {
        check_module(decoder, spvpack_load(&pack, decoder, "7"));
        for (uint32_t i = 0; i < pack.count && i < 100; i += 1 + i / 4) {
            spvpack_entry entry;
            if (!spvpack_entry_at(&pack, i, &entry)) check_module(decoder, spvpack_load(&pack, decoder, entry.name));
        }
    }
    spvpack_close(&pack);
    free(bytes);
}

static void read_stream(const uint8_t *data, size_t size, spvpack_decoder *decoder) {
    spvpack_cursor in = spvpack_cursor_on(data, size), part = spvpack_part(&in, spvpack_fixed(&in, 2));
    uint8_t *shared = copy_of(part.next, spvpack_left(&part));
    spvpack pack;
    memset(&pack, 0, sizeof pack);
    if (!spvpack_read_shared(&pack, shared, spvpack_left(&part)))
        check_module(decoder, spvpack_decode(&pack, decoder, in));
    spvpack_close(&pack);
    free(shared);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    spvpack_decoder decoder = {0};
    if (size && data[0] == 0x89) read_pack(data, size, &decoder);
    else read_stream(data, size, &decoder);
    spvpack_free_decoder(&decoder);
    return 0;
}
