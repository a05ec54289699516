#include "base/archive.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/gzip.h"
#include "base/library.h"
#include "base/limits.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

// clang-format off
#define FUNCTIONS(X)                                                                                         \
    X(archive_read_new) X(archive_read_support_format_tar) X(archive_read_open_memory)                       \
    X(archive_read_next_header) X(archive_read_data_block) X(archive_read_free) X(archive_error_string)      \
    X(archive_entry_filetype) X(archive_entry_size) X(archive_entry_pathname) X(archive_entry_new)           \
    X(archive_entry_free) X(archive_entry_set_pathname) X(archive_entry_set_size) X(archive_entry_set_mode)  \
    X(archive_entry_set_mtime) X(archive_write_new) X(archive_write_set_format_pax_restricted)               \
    X(archive_write_open) X(archive_write_header) X(archive_write_data) X(archive_write_close)               \
    X(archive_write_set_bytes_per_block) X(archive_filter_bytes)                                             \
    X(archive_read_open_fd) X(archive_read_support_filter_gzip) X(archive_read_support_filter_zstd)          \
    X(archive_read_data_into_fd) X(archive_write_free)
// clang-format on
LIBRARY(tar, "libarchive.so.13", FUNCTIONS)

static bool fail(struct archive *archive, Error *error) {
    const char *reason = tar()->archive_error_string(archive);
    return error_set(error, "it is not a whole tar archive: %s", reason ? reason : "it ends too early");
}

// From memory, libarchive hands out a file that has no holes as one piece of that memory.
static bool read_content(struct archive *archive, Text bytes, int64_t size, Text *content, Error *error) {
    const void *block = NULL;
    size_t length = 0;
    la_int64_t offset = 0;
    if (size && tar()->archive_read_data_block(archive, &block, &length, &offset) != ARCHIVE_OK) {
        return fail(archive, error);
    }
    if (size && ((int64_t)length != size || (uintptr_t)block - (uintptr_t)bytes.data >= bytes.length)) {
        return error_set(error, "it is cut short, or holds a sparse file");
    }
    *content = (Text){block, length};
    return true;
}

static bool read_entries(Arena *arena, struct archive *archive, Text bytes, ArchiveEntries *entries,
                         Error *error) {
    tar()->archive_read_support_format_tar(archive);
    if (tar()->archive_read_open_memory(archive, text_data(bytes), bytes.length) != ARCHIVE_OK) {
        return fail(archive, error);
    }
    for (size_t count = 0; count < LIMIT_FOLDER_ENTRIES; count++) {
        struct archive_entry *header = NULL;
        int status = tar()->archive_read_next_header(archive, &header);
        if (status == ARCHIVE_EOF) {
            return true;
        }
        // A warning says that a name was not converted to the locale, and its bytes are what we want.
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            return fail(archive, error);
        }
        if (tar()->archive_entry_filetype(header) != AE_IFREG) {
            continue;
        }
        ArchiveEntry entry = {.path = text_copy(arena, text_of(tar()->archive_entry_pathname(header)))};
        if (!read_content(archive, bytes, tar()->archive_entry_size(header), &entry.content, error)) {
            return false;
        }
        VECTOR_PUSH(arena, entries, entry);
    }
    return error_set(error, "it holds more than the limit of %zu files", LIMIT_FOLDER_ENTRIES);
}

bool archive_read(Arena *arena, Text bytes, size_t *budget, ArchiveEntries *entries, Error *error) {
    if (gzip_detect(bytes) && !gzip_decompress(arena, bytes, &bytes, error)) {
        return false;
    }
    if (bytes.length > *budget) {
        return error_set(error, "it expands to %zu MiB, which is past the limit", bytes.length / MEBIBYTE);
    }
    *budget -= bytes.length;
    struct archive *archive = tar()->archive_read_new();
    bool succeeded = read_entries(arena, archive, bytes, entries, error);
    tar()->archive_read_free(archive);
    return succeeded;
}

static bool extract_file(struct archive *archive, Text path, Error *error) {
    SCRATCH(scratch);
    if (!file_write(path, TEXT(""), error)) {
        return false;
    }
    int descriptor = open(text_string(scratch, path), O_WRONLY | O_CLOEXEC);
    bool written = tar()->archive_read_data_into_fd(archive, descriptor) == ARCHIVE_OK;
    close(descriptor);
    return written || fail(archive, error);
}

static bool extract_entries(struct archive *archive, ArchiveChooser *choose, void *context, size_t *budget,
                            Error *error) {
    for (size_t count = 0; count < LIMIT_FOLDER_ENTRIES; count++) {
        struct archive_entry *header = NULL;
        int status = tar()->archive_read_next_header(archive, &header);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            return status == ARCHIVE_EOF || fail(archive, error);
        }
        size_t size = (size_t)tar()->archive_entry_size(header);
        if (size > *budget) {
            return error_set(error, "it expands past the limit");
        }
        *budget -= size;
        bool is_file = tar()->archive_entry_filetype(header) == AE_IFREG;
        Text path = is_file ? choose(text_of(tar()->archive_entry_pathname(header)), context) : TEXT("");
        if (path.length && !extract_file(archive, path, error)) {
            return false;
        }
    }
    return error_set(error, "it holds more than the limit of %zu files", LIMIT_FOLDER_ENTRIES);
}

bool archive_extract(int descriptor, ArchiveChooser *choose, void *context, size_t *budget, Error *error) {
    struct archive *archive = tar()->archive_read_new();
    tar()->archive_read_support_format_tar(archive);
    tar()->archive_read_support_filter_gzip(archive);
    tar()->archive_read_support_filter_zstd(archive);
    bool succeeded = tar()->archive_read_open_fd(archive, descriptor, MEBIBYTE) == ARCHIVE_OK
                         ? extract_entries(archive, choose, context, budget, error)
                         : fail(archive, error);
    tar()->archive_read_free(archive);
    return succeeded;
}

static la_ssize_t append(struct archive *archive, void *buffer, const void *data, size_t length) {
    (void)archive;
    buffer_add(buffer, (Text){data, length});
    return (la_ssize_t)length;
}

static bool write_entry(struct archive *archive, const ArchiveEntry *entry) {
    SCRATCH(scratch);
    struct archive_entry *header = tar()->archive_entry_new();
    tar()->archive_entry_set_pathname(header, text_string(scratch, entry->path));
    tar()->archive_entry_set_size(header, (la_int64_t)entry->content.length);
    tar()->archive_entry_set_mode(header, AE_IFREG | 0600);
    tar()->archive_entry_set_mtime(header, time(NULL), 0);
    bool written = tar()->archive_write_header(archive, header) >= ARCHIVE_WARN &&
                   tar()->archive_write_data(archive, text_data(entry->content), entry->content.length) ==
                       (la_ssize_t)entry->content.length;
    tar()->archive_entry_free(header);
    return written;
}

bool archive_write(Arena *arena, const ArchiveEntries *entries, Text *bytes, Error *error) {
    SCRATCH(scratch);
    Buffer plain = {.arena = scratch};
    struct archive *archive = tar()->archive_write_new();
    tar()->archive_write_set_format_pax_restricted(archive);
    bool written = tar()->archive_write_open(archive, &plain, NULL, append, NULL) == ARCHIVE_OK;
    for (size_t index = 0; written && index < entries->count; index++) {
        written = write_entry(archive, &entries->items[index]);
    }
    written = written && tar()->archive_write_close(archive) == ARCHIVE_OK;
    if (written) {
        *bytes = gzip_compress(arena, buffer_text(&plain));
    } else {
        error_set(error, "cannot make the archive: %.*s",
                  TEXT_ARG(text_of(tar()->archive_error_string(archive))));
    }
    tar()->archive_write_free(archive);
    return written;
}

// Refuses all that follows the header, or closing the archive would write the whole file as zeroes.
static la_ssize_t append_header(struct archive *archive, void *context, const void *data, size_t length) {
    Buffer **buffer = context;
    return *buffer ? append(archive, *buffer, data, length) : -1;
}

Text archive_header(Arena *arena, Text path, uint64_t size) {
    Buffer bytes = {.arena = arena};
    Buffer *sink = &bytes;
    struct archive *archive = tar()->archive_write_new();
    struct archive_entry *header = tar()->archive_entry_new();
    tar()->archive_write_set_format_pax_restricted(archive);
    tar()->archive_write_set_bytes_per_block(archive, 0);
    tar()->archive_write_open(archive, (void *)&sink, NULL, append_header, NULL);
    tar()->archive_entry_set_pathname(header, text_string(arena, path));
    tar()->archive_entry_set_size(header, (la_int64_t)size);
    tar()->archive_entry_set_mode(header, AE_IFREG | 0644);
    tar()->archive_write_header(archive, header);
    sink = NULL;
    tar()->archive_entry_free(header);
    tar()->archive_write_free(archive);
    return buffer_text(&bytes);
}

static bool list_members(Arena *arena, struct archive *archive, ArchiveMembers *members, Error *error) {
    for (size_t count = 0; count < LIMIT_FOLDER_ENTRIES; count++) {
        struct archive_entry *header = NULL;
        int status = tar()->archive_read_next_header(archive, &header);
        if (status != ARCHIVE_OK) {
            return status == ARCHIVE_EOF || fail(archive, error);
        }
        ArchiveMember member = {text_copy(arena, text_of(tar()->archive_entry_pathname(header))),
                                (uint64_t)tar()->archive_filter_bytes(archive, 0),
                                (uint64_t)tar()->archive_entry_size(header)};
        if (tar()->archive_entry_filetype(header) == AE_IFREG) {
            VECTOR_PUSH(arena, members, member);
        } else if (tar()->archive_entry_filetype(header) != AE_IFDIR) {
            return error_set(error, "%s is not a regular file", member.path.data);
        }
    }
    return error_set(error, "it holds more than the limit of %zu files", LIMIT_FOLDER_ENTRIES);
}

bool archive_list(Arena *arena, int descriptor, ArchiveMembers *members, Error *error) {
    struct archive *archive = tar()->archive_read_new();
    tar()->archive_read_support_format_tar(archive);
    bool listed = tar()->archive_read_open_fd(archive, descriptor, ARCHIVE_END_BYTES) == ARCHIVE_OK
                      ? list_members(arena, archive, members, error)
                      : fail(archive, error);
    tar()->archive_read_free(archive);
    return listed;
}
