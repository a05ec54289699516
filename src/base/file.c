#include "base/file.h"

#include "base/buffer.h"
#include "base/limits.h"
#include "base/table.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024,
    SMALLEST_MAPPED = 64 * 1024,
};

FileKind file_kind(Text path) {
    SCRATCH(scratch);
    struct stat status;
    if (stat(text_string(scratch, path), &status) != 0) {
        return FILE_MISSING;
    }
    if (S_ISDIR(status.st_mode)) {
        return FILE_FOLDER;
    }
    return S_ISREG(status.st_mode) ? FILE_REGULAR : FILE_OTHER;
}

bool file_read_descriptor(Arena *arena, int descriptor, Text *content, Error *error) {
    struct stat status;
    size_t expected = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    Buffer buffer = {.arena = arena};
    while (expected <= LIMIT_FILE_BYTES && buffer.length <= LIMIT_FILE_BYTES) {
        // One byte more than expected, so that the end is seen without growing the buffer.
        size_t room = expected && buffer.length <= expected ? expected - buffer.length + 1 : READ_SIZE;
        ssize_t count = read(descriptor, buffer_reserve(&buffer, room), room);
        if (count == 0) {
            *content = buffer_text(&buffer);
            return true;
        }
        if (count < 0 && errno != EINTR) {
            return error_set(error, "%s", strerror(errno));
        }
        buffer.length += count < 0 ? 0 : (size_t)count;
    }
    return error_set(error, "it is larger than the limit of %zu MiB", LIMIT_FILE_BYTES / MEBIBYTE);
}

static void unmap(void *mapping) {
    const Text *content = mapping;
    munmap((void *)content->data, content->length);
}

static bool try_to_map(Arena *arena, int descriptor, size_t least, size_t most, Text *content) {
    struct stat status;
    size_t size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    void *data =
        size >= least && size <= most ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    if (data == MAP_FAILED) {
        return false;
    }
    Text *mapping = ARENA_NEW(arena, Text);
    *mapping = (Text){data, size};
    arena_defer(arena, unmap, mapping);
    *content = *mapping;
    return true;
}

static bool map_if_large(Arena *arena, int descriptor, Text *content, Error *error) {
    return try_to_map(arena, descriptor, SMALLEST_MAPPED, LIMIT_FILE_BYTES, content) ||
           file_read_descriptor(arena, descriptor, content, error);
}

static bool map_always(Arena *arena, int descriptor, Text *content, Error *error) {
    char byte = 0;
    *content = (Text){0};
    return try_to_map(arena, descriptor, 1, SIZE_MAX, content) || read(descriptor, &byte, 1) == 0 ||
           error_set(error, "it is not a file that can be mapped");
}

typedef bool DescriptorReader(Arena *arena, int descriptor, Text *content, Error *error);

static bool open_and_read(Arena *arena, Text path, DescriptorReader *take, Text *content, Error *error) {
    SCRATCH(scratch);
    int descriptor = open(text_string(scratch, path), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return error_set(error, "cannot read %.*s: %s", TEXT_ARG(path), strerror(errno));
    }
    bool succeeded = take(arena, descriptor, content, error);
    close(descriptor);
    return succeeded || error_wrap(error, "cannot read %.*s", TEXT_ARG(path));
}

bool file_read(Arena *arena, Text path, Text *content, Error *error) {
    return open_and_read(arena, path, file_read_descriptor, content, error);
}

bool file_map(Arena *arena, Text path, Text *content, Error *error) {
    return open_and_read(arena, path, map_if_large, content, error);
}

bool file_window_open(Arena *arena, Text path, Text *content, Error *error) {
    return open_and_read(arena, path, map_always, content, error);
}

void file_window_release(Text content) {
    madvise((void *)content.data, content.length, MADV_DONTNEED);
}

bool file_read_input(Arena *arena, Text path, Text *content, Error *error) {
    static Table pipes;
    if (!text_is(path, "-") && file_kind(path) != FILE_OTHER) {
        return file_read(arena, path, content, error);
    }
    pipes.arena = pipes.arena ? pipes.arena : arena_new();
    Text *kept = table_get(&pipes, path);
    if (!kept) {
        kept = ARENA_NEW(pipes.arena, Text);
        if (!text_is(path, "-") && !file_read(pipes.arena, path, kept, error)) {
            return false;
        }
        if (text_is(path, "-") && !file_read_descriptor(pipes.arena, STDIN_FILENO, kept, error)) {
            return error_wrap(error, "cannot read standard input");
        }
        table_put(&pipes, text_copy(pipes.arena, path), kept);
    }
    *content = *kept;
    return true;
}

// A failure shows when the file is created.
static void make_folders(Arena *arena, Text folder) {
    if (file_kind(folder) == FILE_MISSING && !text_among(folder, ". /")) {
        make_folders(arena, path_folder(folder));
        (void)mkdir(text_string(arena, folder), 0700);
    }
}

static bool write_all(int descriptor, Text content) {
    while (content.length) {
        ssize_t count = write(descriptor, content.data, content.length);
        if (count < 0 && errno != EINTR) {
            return false;
        }
        content = text_from(content, count < 0 ? 0 : (size_t)count);
    }
    return true;
}

bool file_write(Text path, Text content, Error *error) {
    SCRATCH(scratch);
    make_folders(scratch, path_folder(path));
    Buffer temporary = {.arena = scratch};
    buffer_format(&temporary, "%.*s.XXXXXX", TEXT_ARG(path));
    buffer_text(&temporary);
    int descriptor = mkostemp(temporary.data, O_CLOEXEC);
    if (descriptor < 0) {
        return error_set(error, "cannot write %.*s: %s", TEXT_ARG(path), strerror(errno));
    }
    bool written = write_all(descriptor, content);
    written = close(descriptor) == 0 && written;
    if (!written || rename(temporary.data, text_string(scratch, path)) != 0) {
        error_set(error, "cannot write %.*s: %s", TEXT_ARG(path), strerror(errno));
        unlink(temporary.data);
        return false;
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position) {
    (void)status;
    (void)type;
    (void)position;
    return remove(path);
}

static void remove_tree(void *path) {
    (void)nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

bool file_temporary_folder(Arena *arena, Text *path, Error *error) {
    const char *parent = getenv("TMPDIR");
    Buffer name = {.arena = arena};
    buffer_format(&name, "%s/refit.XXXXXX", parent && *parent == '/' ? parent : P_tmpdir);
    *path = buffer_text(&name);
    if (!mkdtemp(name.data)) {
        return error_set(error, "cannot make a temporary folder: %s", strerror(errno));
    }
    arena_defer(arena, remove_tree, name.data);
    return true;
}

typedef struct Walk {
    Arena *arena;
    Text root;
    FileFilter *filter;
    void *context;
    Texts *paths;
    Error *error;
    size_t entries;
} Walk;

typedef struct Ancestor {
    struct stat status;
    const struct Ancestor *parent;
    size_t depth;
} Ancestor;

static bool read_names(Arena *arena, const char *folder, Texts *names) {
    DIR *stream = opendir(folder);
    if (!stream) {
        return false;
    }
    for (const struct dirent *entry = readdir(stream); entry; entry = readdir(stream)) {
        if (!text_among(text_of(entry->d_name), ". ..")) {
            VECTOR_PUSH(arena, names, text_copy(arena, text_of(entry->d_name)));
        }
    }
    closedir(stream);
    texts_sort(names);
    return true;
}

static bool is_cycle(const Ancestor *folder) {
    for (const Ancestor *above = folder->parent; above; above = above->parent) {
        if (above->status.st_dev == folder->status.st_dev && above->status.st_ino == folder->status.st_ino) {
            return true;
        }
    }
    return false;
}

static bool walk_folder(Walk *walk, Text relative, const Ancestor *parent) {
    SCRATCH(scratch);
    Text folder = path_join(scratch, walk->root, relative);
    Ancestor self = {.parent = parent, .depth = parent ? parent->depth + 1 : 0};
    Texts names = {0};
    if (stat(folder.data, &self.status) != 0 || !read_names(scratch, folder.data, &names)) {
        return error_set(walk->error, "cannot read %s: %s", folder.data, strerror(errno));
    }
    walk->entries += names.count;
    if (self.depth > LIMIT_NESTING || walk->entries > LIMIT_FOLDER_ENTRIES) {
        return error_set(walk->error, "%.*s is past the limit of %d levels and %zu files",
                         TEXT_ARG(walk->root), LIMIT_NESTING, LIMIT_FOLDER_ENTRIES);
    }
    for (size_t index = 0; index < names.count && !is_cycle(&self); index++) {
        Text path = path_join(walk->arena, relative, names.items[index]);
        FileKind kind = file_kind(path_join(scratch, folder, names.items[index]));
        if (kind == FILE_OTHER || (walk->filter && !walk->filter(path, kind, walk->context))) {
            continue;
        }
        // A broken link is listed, so that reading it fails instead of leaving it out in silence.
        if (kind != FILE_FOLDER) {
            VECTOR_PUSH(walk->arena, walk->paths, path);
        } else if (!walk_folder(walk, path, &self)) {
            return false;
        }
    }
    return true;
}

bool file_walk(Arena *arena, Text root, FileFilter *filter, void *context, Texts *paths, Error *error) {
    Walk walk = {arena, root, filter, context, paths, error, 0};
    return walk_folder(&walk, TEXT(""), NULL);
}

Text path_join(Arena *arena, Text folder, Text name) {
    if (!folder.length || text_starts_with(name, TEXT("/"))) {
        return text_copy(arena, name);
    }
    const char *separator = !name.length || text_ends_with(folder, TEXT("/")) ? "" : "/";
    return text_format(arena, "%.*s%s%.*s", TEXT_ARG(folder), separator, TEXT_ARG(name));
}

Text path_folder(Text path) {
    size_t slash = text_find_last(path, TEXT("/"));
    if (slash == TEXT_NOT_FOUND) {
        return TEXT(".");
    }
    return text_slice(path, 0, slash ? slash : 1);
}

Text path_name(Text path) {
    size_t slash = text_find_last(path, TEXT("/"));
    return slash == TEXT_NOT_FOUND ? path : text_from(path, slash + 1);
}

static Texts absolute_parts(Arena *arena, Text path) {
    char here[PATH_MAX];
    Text rest = path_join(arena, text_of(getcwd(here, sizeof here)), path);
    Texts parts = {0};
    for (Text part; text_next(&rest, '/', &part);) {
        if (text_is(part, "..")) {
            parts.count -= parts.count > 0;
        } else if (part.length && !text_is(part, ".")) {
            VECTOR_PUSH(arena, &parts, part);
        }
    }
    return parts;
}

Text path_absolute(Arena *arena, Text path) {
    Texts parts = absolute_parts(arena, path);
    return text_format(arena, "/%s", text_join(arena, &parts, TEXT("/")).data);
}

Text path_between(Arena *arena, Text folder, Text path) {
    Texts start = absolute_parts(arena, folder);
    Texts end = absolute_parts(arena, path);
    size_t common = 0;
    while (common < start.count && common < end.count && text_equal(start.items[common], end.items[common])) {
        common++;
    }
    Texts way = {0};
    for (size_t index = common; index < start.count; index++) {
        VECTOR_PUSH(arena, &way, TEXT(".."));
    }
    for (size_t index = common; index < end.count; index++) {
        VECTOR_PUSH(arena, &way, end.items[index]);
    }
    return text_join(arena, &way, TEXT("/"));
}

Text path_extension(Text path) {
    Text name = path_name(path);
    return text_from(name, text_find_last(name, TEXT(".")));
}
