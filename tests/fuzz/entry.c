/* For libFuzzer. FUZZ_TARGET names a target; without it, each gets a folder of seeds, here. */
#include <unistd.h>

#include "fs/fs.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_seeds(const struct fuzz_target *target)
{
    struct seeds seeds = {0};
    char *here = getcwd(NULL, 0);
    struct error error;

    target->seed(&seeds);
    for (size_t i = 0; i < BUFFER_COUNT(&seeds.inputs, skink_bytes); i++) {
        const char *path = arena_printf(&seeds.arena, "%s/%s/seed-%zu", here, target->name, i).ptr;

        CHECK(fs_local()->ops->remove(fs_local(), path, &error) == 0);
        CHECK(fs_write_file(fs_local(), path, BUFFER_ITEMS(&seeds.inputs, skink_bytes)[i],
                            &error) == 0);
    }
    seeds_free(&seeds);
    free(here);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    if (getenv("FUZZ_TARGET") != NULL)
        return 0;
    for (size_t i = 0; fuzz_target_at(i) != NULL; i++)
        write_seeds(fuzz_target_at(i));
    exit(0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct fuzz_target *target;

    for (size_t i = 0; (target = fuzz_target_at(i)) != NULL; i++)
        if (str_is(str_of(getenv("FUZZ_TARGET")), target->name))
            target->run(bytes_of(data, size));
    return 0;
}
