#include "base/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *required(void *found) {
    if (!found) {
        (void)fprintf(stderr, "refit: a library that it needs is missing: %s\n", dlerror());
        exit(2);
    }
    return found;
}

void *library_open(const char *file) {
    return required(dlopen(file, RTLD_LAZY | RTLD_LOCAL));
}

void *library_symbol(void *library, const char *name) {
    return required(dlsym(library, name));
}
