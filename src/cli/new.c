/* skink new: a folder with a job, its test and its Makefile, from the installed templates. */
#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "config/places.h"
#include "fs/fs.h"

enum { NAME_BYTES_MOST = 64 };

struct project {
    const char *name;
    char *folder;
    char *prefix; /* of this installation */
};

/* The name goes unquoted into C, a Makefile and its shell commands. */
static int check_name(const char *name, struct error *error)
{
    size_t length = 0;

    while (isalnum((unsigned char)name[length]) || name[length] == '_' || name[length] == '-')
        length++;
    if (isalpha((unsigned char)name[0]) && name[length] == '\0' && length <= NAME_BYTES_MOST)
        return 0;
    error_set(error, ERROR_INVALID, "\"%s\" cannot be the name of a job", name);
    error_hint(error, "A name has up to %d letters, digits, _ and -, and starts with a letter.",
               NAME_BYTES_MOST);
    return -1;
}

/* As the value of a variable of make. `$()` is empty, and keeps a backslash from escaping. */
static void put_for_make(struct buffer *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if (*text == '$' || *text == '#')
            buffer_printf(out, "%c%c", *text == '$' ? '$' : '\\', *text);
        else
            buffer_printf(out, "%c%s", *text, *text == '\\' ? "$()" : "");
    }
}

static bool skip(const char **text, const char *word)
{
    if (strncmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    return true;
}

static void fill_in(const struct project *project, const char *text, struct buffer *out)
{
    while (*text != '\0') {
        if (skip(&text, "@NAME@"))
            buffer_printf(out, "%s", project->name);
        else if (skip(&text, "@PREFIX@"))
            put_for_make(out, project->prefix);
        else
            buffer_append(out, text++, 1);
    }
}

static int write_file(const struct project *project, const char *template, const char *stem,
                      const char *ending, struct error *error)
{
    char *from = xprintf("%s/lib/skink/template/%s", project->prefix, template);
    char *to = xprintf("%s/%s%s", project->folder, stem, ending);
    struct buffer text = {0}, filled = {0};
    int status = fs_read_file(fs_local(), from, MIB, &text, error);

    if (status == 0) {
        fill_in(project, buffer_text(&text), &filled);
        status = fs_write_file(fs_local(), to, bytes_of(filled.data, filled.size), error);
    }
    buffer_free(&filled);
    buffer_free(&text);
    free(to);
    free(from);
    return status;
}

static int write_project(const struct project *project, struct error *error)
{
    if (strchr(project->prefix, '\n') != NULL)
        return error_set(error, ERROR_INVALID, "a Makefile cannot name the prefix \"%s\"",
                         project->prefix);
    if (mkdir(project->folder, ACCESSPERMS) != 0)
        return error_system(error, errno, "cannot make the folder \"%s\"", project->name);
    if (write_file(project, "job.c.in", project->name, ".c", error) == 0 &&
        write_file(project, "job_test.c.in", project->name, "_test.c", error) == 0 &&
        write_file(project, "job.mk.in", "Makefile", "", error) == 0)
        return 0;
    fs_local()->ops->remove(fs_local(), project->folder, &(struct error){0});
    return -1;
}

static char *find_prefix(struct error *error)
{
    char *prefix = places_installed("", error);

    if (prefix != NULL)
        *strrchr(prefix, '/') = '\0';
    return prefix;
}

int verb_new(const struct invocation *invocation)
{
    struct project project = {invocation->operands[0], NULL, NULL};
    struct error error;
    bool written;

    if (check_name(project.name, &error) != 0) {
        console_error(&error);
        return EXIT_USAGE;
    }
    project.folder = fs_path_of(project.name, &error);
    project.prefix = project.folder != NULL ? find_prefix(&error) : NULL;
    written = project.prefix != NULL && write_project(&project, &error) == 0;
    free(project.prefix);
    free(project.folder);
    if (!written)
        return console_error(&error);
    printf("Wrote the job %s. Try it with:\n\n  cd %s && make test run\n", project.name,
           project.name);
    return EXIT_SUCCESS;
}
