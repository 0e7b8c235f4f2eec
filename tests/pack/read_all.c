/* An engine's use of spvpack.h. `read_all PACK` prints each name, a zero, the word count and the words.
 * `read_all PACK NAME` prints the words of that module. */
#include <stdio.h>

#include "spvpack.h"

static spvpack_status print_all(const spvpack *pack, spvpack_decoder *decoder) {
    for (uint32_t i = 0; i < pack->count; i++) {
        spvpack_entry entry;
        spvpack_status status = spvpack_entry_at(pack, i, &entry);
        if (!status) status = spvpack_load(pack, decoder, entry.name);
        if (status) return status;
        uint32_t count = (uint32_t)decoder->word_count;
        fwrite(entry.name, 1, entry.name_length + 1, stdout);
        fwrite(&count, 4, 1, stdout);
        fwrite(decoder->words, 4, count, stdout);
    }
    return SPVPACK_OK;
}

int main(int argc, char **argv) {
    FILE *file = fopen(argv[1], "rb");
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    char *memory = (char *)malloc(size + 1); /* The pack starts at an odd address. */
    rewind(file);
    size = fread(memory + 1, 1, size, file);
    fclose(file);

    spvpack pack;
    spvpack_decoder decoder;
    memset(&decoder, 0, sizeof decoder);
    spvpack_status status = spvpack_open(&pack, memory + 1, size);
    if (!status && argc == 2) status = print_all(&pack, &decoder);
    if (!status && argc == 3) status = spvpack_load(&pack, &decoder, argv[2]);
    if (!status && argc == 3) fwrite(decoder.words, 4, decoder.word_count, stdout);
    if (status) fputs(spvpack_message(status), stderr);
    spvpack_free_decoder(&decoder);
    spvpack_close(&pack);
    free(memory);
    return status != SPVPACK_OK;
}
