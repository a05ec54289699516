// Loads a heavy shared library on first use, because linking it would slow down every start.
// A module lists the functions it calls once, and gets pointers with the types of the library's own header:
//
//     #define FUNCTIONS(X) X(curl_easy_init) X(curl_easy_cleanup)
//     LIBRARY(curl, "libcurl.so.4", FUNCTIONS)
//     ... curl()->curl_easy_init() ...
//
// A library that is missing is a broken installation: like the dynamic linker, this says so and exits.
#pragma once

#include <pthread.h>

void *library_open(const char *file);
void *library_symbol(void *library, const char *name);

#define LIBRARY_FIELD(function) __typeof__(function) *function;
#define LIBRARY_BIND(function) functions->function = library_symbol(library, #function);

#define LIBRARY(name, file, LIST)                                                                            \
    static struct name##_functions { LIST(LIBRARY_FIELD) } name##_loaded;                                    \
    static void name##_load(void) {                                                                          \
        struct name##_functions *functions = &name##_loaded;                                                 \
        void *library = library_open(file);                                                                  \
        LIST(LIBRARY_BIND)                                                                                   \
    }                                                                                                        \
    static const struct name##_functions *name(void) {                                                       \
        static pthread_once_t once = PTHREAD_ONCE_INIT;                                                      \
        pthread_once(&once, name##_load);                                                                    \
        return &name##_loaded;                                                                               \
    }
