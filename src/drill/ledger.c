#include "drill/ledger.h"

#include <dirent.h>
#include <sys/stat.h>
#include <uthash.h>
#include <xxhash.h>

#include "base/limits.h"
#include "fs/fs.h"

#define PART_BYTES_MAX (256 * MIB)
#define NUMBER_MAX     (UINT64_C(1) << 32) /* weeks of output; bounds the two sets */

enum { FIELD_NUMBER, FIELD_COUNT, FIELD_LIFE, FIELD_LAST, FIELDS };

struct part {
    char *name;
    uint64_t hash;
    UT_hash_handle hh;
};

/* A run of numbers that should be 0, 1, 2 and so on, each once and in any order. */
struct run {
    struct buffer seen; /* a bit for each */
    uint64_t distinct;
    uint64_t repeats;
    uint64_t end; /* one past the highest */
};

struct ledger {
    char *folder;
    struct timespec changed;
    bool is_changing;
    struct part *parts;
    struct run numbers[CANARY_PARALLELISM];
    uint64_t declared_ends[CANARY_PARALLELISM];
    struct run counts[CANARY_KEYS];
    uint64_t life;
    struct ledger_totals totals;
};

struct ledger *ledger_new(const char *folder)
{
    struct ledger *ledger = NEW(struct ledger);

    ledger->folder = xstrdup(folder);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    struct part *part;

    if (ledger == NULL)
        return;
    part = ledger->parts;
    HASH_CLEAR(hh, ledger->parts);
    for (struct part *next; part != NULL; part = next) {
        next = part->hh.next;
        free(part->name);
        free(part);
    }
    for (size_t i = 0; i < CANARY_PARALLELISM; i++)
        buffer_free(&ledger->numbers[i].seen);
    for (size_t i = 0; i < CANARY_KEYS; i++)
        buffer_free(&ledger->counts[i].seen);
    free(ledger->folder);
    free(ledger);
}

static void add_to_run(struct run *run, uint64_t number)
{
    uint8_t bit = (uint8_t)(1U << number % 8);

    while (run->seen.size <= number / 8)
        BUFFER_PUSH(&run->seen, uint8_t, 0);
    if ((run->seen.data[number / 8] & bit) != 0)
        run->repeats++;
    else
        run->distinct++;
    run->seen.data[number / 8] |= bit;
    if (number >= run->end)
        run->end = number + 1;
}

static bool parse_line(char *line, uint64_t *fields)
{
    for (size_t i = 0; i < FIELDS; i++) {
        const char *start = line;

        fields[i] = strtoull(start, &line, 10);
        if (line == start || fields[i] >= NUMBER_MAX)
            return false;
    }
    return *line == '\0' && fields[FIELD_COUNT] > 0;
}

static void enter_line(struct ledger *ledger, char *line)
{
    uint64_t fields[FIELDS], number;

    if (!parse_line(line, fields)) {
        ledger->totals.garbled++;
        return;
    }
    number = fields[FIELD_NUMBER];
    ledger->totals.records++;
    add_to_run(&ledger->numbers[number % CANARY_PARALLELISM], number / CANARY_PARALLELISM);
    add_to_run(&ledger->counts[number % CANARY_KEYS], fields[FIELD_COUNT] - 1);
    if (fields[FIELD_LAST] != 0)
        ledger->declared_ends[number % CANARY_PARALLELISM] = number / CANARY_PARALLELISM + 1;
    if (fields[FIELD_LIFE] > ledger->life)
        ledger->life = fields[FIELD_LIFE];
}

static bool read_part(const struct ledger *ledger, const char *name, struct buffer *text,
                      uint64_t *hash)
{
    char *path = xprintf("%s/%s", ledger->folder, name);
    struct error ignored;
    bool was_read = fs_read_file(fs_local(), path, PART_BYTES_MAX, text, &ignored) == 0;

    *hash = XXH3_64bits(text->data, text->size);
    free(path);
    return was_read;
}

/* A part that cannot be read now is tried again with the next one. */
static bool enter_part(struct ledger *ledger, const char *name)
{
    struct buffer text = {0};
    struct part *part;
    uint64_t hash;
    bool is_new;

    HASH_FIND_STR(ledger->parts, name, part);
    is_new = part == NULL && read_part(ledger, name, &text, &hash);
    if (is_new) {
        char *rest = (char *)buffer_text(&text), *line;

        while ((line = strtok_r(rest, "\n", &rest)) != NULL)
            enter_line(ledger, line);
        part = NEW(struct part);
        *part = (struct part){.name = xstrdup(name), .hash = hash};
        HASH_ADD_STR(ledger->parts, name, part);
    }
    buffer_free(&text);
    return is_new;
}

/* Not through fs.h, which would look at each of thousands of parts every time. */
static bool enter_parts(struct ledger *ledger)
{
    DIR *folder = opendir(ledger->folder);
    bool any = false;

    if (folder == NULL)
        return false;
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;)
        if (entry->d_name[0] != '.' && entry->d_name[0] != '_')
            any |= enter_part(ledger, entry->d_name);
    closedir(folder);
    return any;
}

/* A folder's time is coarse, so it is listed once more after that has stopped changing. */
bool ledger_update(struct ledger *ledger)
{
    bool was_changing = ledger->is_changing;
    struct stat status;

    if (stat(ledger->folder, &status) != 0)
        return false;
    ledger->is_changing = status.st_mtim.tv_sec != ledger->changed.tv_sec ||
                          status.st_mtim.tv_nsec != ledger->changed.tv_nsec;
    ledger->changed = status.st_mtim;
    return (was_changing || ledger->is_changing) && enter_parts(ledger);
}

uint64_t ledger_restarts(const struct ledger *ledger)
{
    return ledger->life;
}

struct ledger_totals ledger_close(struct ledger *ledger)
{
    struct ledger_totals totals;

    enter_parts(ledger);
    totals = ledger->totals;
    totals.ended = true;
    for (size_t i = 0; i < CANARY_PARALLELISM; i++) {
        const struct run *run = &ledger->numbers[i];

        totals.lost += run->end - run->distinct;
        totals.repeated += run->repeats;
        totals.ended &= run->end > 0 && ledger->declared_ends[i] == run->end;
    }
    for (size_t i = 0; i < CANARY_KEYS; i++) {
        const struct run *run = &ledger->counts[i];

        totals.miscounted += run->end - run->distinct + run->repeats;
    }
    for (const struct part *part = ledger->parts; part != NULL; part = part->hh.next) {
        struct buffer text = {0};
        uint64_t hash;

        totals.altered += !read_part(ledger, part->name, &text, &hash) || hash != part->hash;
        buffer_free(&text);
    }
    return totals;
}
