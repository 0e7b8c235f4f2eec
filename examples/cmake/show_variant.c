/* Find the unlit variant of the program "mesh", and read its modules from the pack, as an engine would. */
#include <stdio.h>
#include <stdlib.h>

#include "shaders.h"
#include "spvpack.h"

static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    long length = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    void *bytes = length > 0 ? malloc((size_t)length) : NULL;
    rewind(file);
    *size = bytes ? fread(bytes, 1, (size_t)length, file) : 0;
    fclose(file);
    return bytes;
}

static spvpack_status show(const spvpack *pack, const spvbake_variant *variant) {
    spvpack_decoder decoder = {0};
    spvpack_status status = SPVPACK_OK;
    for (uint32_t i = 0; i < variant->stage_count && !status; i++) {
        const spvbake_stage *stage = &variant->stages[i];
        status = spvpack_load(pack, &decoder, stage->module);
        /* An engine gives decoder.words to vkCreateShaderModule here. */
        if (!status) printf("%s: %zu words, starting with %#x\n", stage->module, decoder.word_count, decoder.words[0]);
    }
    for (uint32_t i = 0; i < variant->layout->binding_count; i++) {
        const spvbake_binding *binding = &variant->layout->bindings[i];
        printf("set %u, binding %u: type %u, stages %#x\n", binding->set, binding->binding, binding->type, binding->stages);
    }
    spvpack_free_decoder(&decoder);
    return status;
}

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "shaders.pack";
    size_t size;
    void *bytes = read_file(path, &size);
    if (!bytes) {
        fprintf(stderr, "%s cannot be read\n", path);
        return 1;
    }
    spvpack pack;
    spvpack_status status = spvpack_open(&pack, bytes, size);
    if (!status) status = show(&pack, mesh_find((mesh_constants){.LIT = false}));
    if (status) fprintf(stderr, "%s: %s\n", path, spvpack_message(status));
    spvpack_close(&pack);
    free(bytes);
    return status != SPVPACK_OK;
}
