#include "module/module.h"

#include <dirent.h>
#include <dlfcn.h>
#include <libgen.h>
#include <unistd.h>

#include "base/buffer.h"
#include "module/imports.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

static char *module_folder(void)
{
    const char *chosen = getenv("SKINK_MODULE_DIR");
    char *library, *folder;
    Dl_info self;

    if (chosen != NULL && chosen[0] == '/')
        return xstrdup(chosen);
    CHECK(dladdr(&skinkp_module_imports, &self) != 0);
    library = realpath(self.dli_fname, NULL);
    folder = xprintf("%s/skink/modules", library != NULL ? dirname(library) : "");
    free(library);
    return folder;
}

static const struct module *open_module(const char *name, const char *file, struct error *error)
{
    const struct module *module;
    void *handle;

    if (name[strspn(name, NAME_CHARACTERS)] != '\0' || access(file, F_OK) != 0) {
        error_set(error, ERROR_NOT_FOUND, "the module \"%s\" is not installed as \"%s\"", name,
                  file);
        error_hint(error, "Install its package, or build Skink where its library is installed.");
        return NULL;
    }
    handle = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    module = handle != NULL ? dlsym(handle, "skinkp_module") : NULL;
    if (module == NULL) {
        error_set(error, ERROR_INVALID, "cannot load the module \"%s\": %s", name, dlerror());
    } else if (strcmp(module->version, PACKAGE_VERSION) != 0 ||
               *module->import_count != skinkp_module_imports.count) {
        error_set(error, ERROR_INVALID,
                  "the module \"%s\" is from another build of Skink, of version %s", file,
                  module->version);
        module = NULL;
    }
    if (handle != NULL)
        dlclose(handle);
    return module;
}

const void *module_find(skink_str path, struct error *error)
{
    char *name = str_dup(module_of(path)), *folder = module_folder();
    char *file = xprintf("%s/%s.so", folder, name);
    const struct module *module = open_module(name, file, error);
    size_t skipped = strlen(name) + 1;

    free(file);
    free(folder);
    free(name);
    if (module == NULL) {
        /* Another machine may have it, or this one soon. */
        error->retry = RETRY_SOME;
        return NULL;
    }
    for (const struct module_offer *offer = module->offers; offer->name != NULL; offer++)
        if (str_is((skink_str){path.ptr + skipped, path.len - skipped}, offer->name))
            return offer->thing;
    error_set(error, ERROR_INVALID, "this Skink's modules have no \"" STR_FORMAT "\"",
              STR_ARG(path));
    return NULL;
}

skink_str module_of(skink_str path)
{
    const char *slash = path.len > 0 ? memchr(path.ptr, '/', path.len) : NULL;

    return (skink_str){path.ptr, slash != NULL ? (size_t)(slash - path.ptr) : 0};
}

static int is_module(const struct dirent *entry)
{
    size_t length = strspn(entry->d_name, NAME_CHARACTERS);

    return length > 0 && strcmp(entry->d_name + length, ".so") == 0;
}

char *module_list_installed(void)
{
    char *folder = module_folder(), *list;
    struct buffer names = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_module, alphasort);

    for (int i = 0; i < count; i++) {
        buffer_printf(&names, "%s%.*s", i > 0 ? " " : "", (int)strcspn(entries[i]->d_name, "."),
                      entries[i]->d_name);
        free(entries[i]);
    }
    list = xstrdup(buffer_text(&names));
    buffer_free(&names);
    free(entries);
    free(folder);
    return list;
}

bool module_is_listed(const char *list, skink_str name)
{
    skink_str rest = str_of(list), listed;

    while (str_cut(&rest, ' ', &listed))
        if (str_equal(listed, name))
            return true;
    return false;
}
