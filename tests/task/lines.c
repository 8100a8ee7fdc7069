/* The rig's checks of what a job has written. */
#include "tests/task/rig.h"

static int compare_lines(const void *a, const void *b)
{
    const skink_str *x = a, *y = b;
    int order = memcmp(x->ptr, y->ptr, x->len < y->len ? x->len : y->len);

    return order != 0 ? order : (x->len > y->len) - (x->len < y->len);
}

/* Of skink_str. */
static struct buffer sorted_lines(const char *text)
{
    skink_str rest = str_of(text), line;
    struct buffer lines = {0};

    while (str_cut(&rest, '\n', &line))
        buffer_append(&lines, &line, sizeof line);
    if (lines.size > 0)
        qsort(lines.data, BUFFER_COUNT(&lines, skink_str), sizeof line, compare_lines);
    return lines;
}

static const char *keep_and_free(struct scene *scene, struct buffer *text)
{
    const char *kept = arena_str(&scene->arena, str_of(buffer_text(text))).ptr;

    buffer_free(text);
    return kept;
}

void folder_remove(struct scene *scene, const char *folder)
{
    struct fs *fs = fs_local();
    struct error error;

    REQUIRE(fs->ops->remove(fs, scene_path(scene, folder), &error) == 0, &error);
}

static void note_name(void *names, const struct fs_entry *entry)
{
    buffer_printf(names, "%s\n", entry->name);
}

const char *folder_names(struct scene *scene, const char *folder)
{
    struct buffer names = {0}, sorted, text = {0};
    struct fs *fs = fs_local();
    struct error error;

    REQUIRE(fs->ops->list(fs, scene_path(scene, folder), note_name, &names, &error) == 0, &error);
    sorted = sorted_lines(buffer_text(&names));
    for (size_t i = 0; i < BUFFER_COUNT(&sorted, skink_str); i++)
        buffer_printf(&text, STR_FORMAT "\n", STR_ARG(BUFFER_ITEMS(&sorted, skink_str)[i]));
    buffer_free(&sorted);
    buffer_free(&names);
    return keep_and_free(scene, &text);
}

const char *folder_text(struct scene *scene, const char *folder)
{
    skink_str names = str_of(folder_names(scene, folder)), name;
    struct buffer text = {0};
    struct error error;

    while (str_cut(&names, '\n', &name)) {
        const char *path =
            scene_printf(scene, "%s/%s/" STR_FORMAT, scene->folder, folder, STR_ARG(name));

        if (name.ptr[0] != '.')
            REQUIRE(fs_read_file(fs_local(), path, SIZE_MAX, &text, &error) == 0, &error);
    }
    return keep_and_free(scene, &text);
}

void rig_assert_lines(const char *found, const char *expected, const char *file, int line)
{
    struct buffer sides[] = {sorted_lines(found), sorted_lines(expected)};
    const skink_str *a = BUFFER_ITEMS(&sides[0], skink_str),
                    *b = BUFFER_ITEMS(&sides[1], skink_str);
    size_t a_count = BUFFER_COUNT(&sides[0], skink_str),
           b_count = BUFFER_COUNT(&sides[1], skink_str);
    struct error error = {0};
    size_t at = 0;

    while (at < a_count && at < b_count && str_equal(a[at], b[at]))
        at++;
    if (at < a_count && (at == b_count || compare_lines(&a[at], &b[at]) < 0))
        error_set(&error, ERROR_INVALID, "one line too many: " STR_FORMAT, STR_ARG(a[at]));
    else if (at < b_count)
        error_set(&error, ERROR_INVALID, "a line is missing: " STR_FORMAT, STR_ARG(b[at]));
    buffer_free(&sides[0]);
    buffer_free(&sides[1]);
    if (error.code != ERROR_NONE) {
        error_prefix(&error, "%zu lines for %zu", a_count, b_count);
        scene_fail(error.message, file, line);
    }
}

void rig_assert_output(struct scene *scene, const char *folder, struct buffer *expected,
                       const char *file, int line)
{
    const char *names = folder_names(scene, folder);

    rig_assert_lines(folder_text(scene, folder), keep_and_free(scene, expected), file, line);
    if (names[0] == '.')
        scene_fail(scene_printf(scene, "hidden files are left:\n%s", names), file, line);
}
