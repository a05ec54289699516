#include "source/cargo.h"

#include "base/archive.h"
#include "base/codec.h"
#include "base/file.h"
#include "base/limits.h"

#include <sys/stat.h>

Cargo *cargo_new(Arena *arena) {
    Cargo *cargo = ARENA_NEW(arena, Cargo);
    *cargo = (Cargo){arena, .files = {.arena = arena}, .fetched = {.arena = arena}};
    return cargo;
}

bool cargo_is_packing(const Cargo *cargo) {
    return cargo && !cargo->folder.length;
}

bool cargo_is_at_site(const Cargo *cargo) {
    return cargo && cargo->folder.length;
}

void cargo_withhold(Cargo *cargo, Text path) {
    Arena *arena = cargo ? cargo->arena : NULL;
    // Naming a chart's own defaults with -f does not make them the site's.
    if (cargo_is_packing(cargo) && file_kind(path) == FILE_REGULAR &&
        !(text_is(path_name(path), "values.yaml") &&
          file_kind(path_join(arena, path_folder(path), TEXT("Chart.yaml"))) == FILE_REGULAR)) {
        VECTOR_PUSH(arena, &cargo->settings, text_copy(arena, path));
    }
}

static bool is_same_file(Text left, Text right) {
    SCRATCH(scratch);
    struct stat one;
    struct stat other;
    return stat(text_string(scratch, left), &one) == 0 && stat(text_string(scratch, right), &other) == 0 &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

// KOTS leaves a site's answers among the files of a release that was downloaded from it.
static bool holds_settings(const Cargo *cargo, Text path, Text content) {
    for (size_t index = 0; index < cargo->settings.count; index++) {
        if (is_same_file(cargo->settings.items[index], path)) {
            return true;
        }
    }
    return text_starts_with(content, TEXT("kind: ConfigValues")) ||
           text_contains(content, TEXT("\nkind: ConfigValues"));
}

static void keep(Table *table, Text name, Text content) {
    Text *kept = ARENA_NEW(table->arena, Text);
    *kept = text_copy(table->arena, content);
    table_put(table, name, kept);
}

// Links are carried as copies, in the places where the source looks for them.
void cargo_add_file(Cargo *cargo, Text path, Text content) {
    if (!cargo_is_packing(cargo)) {
        return;
    }
    if (!holds_settings(cargo, path, content)) {
        keep(&cargo->files, path_absolute(cargo->arena, path), content);
    } else if (!texts_contain(&cargo->withheld, path)) {
        VECTOR_PUSH(cargo->arena, &cargo->withheld, text_copy(cargo->arena, path));
    }
}

static bool is_carried(Text relative, FileKind kind, void *context) {
    return !text_starts_with(path_name(relative), TEXT(".")) &&
           (kind == FILE_FOLDER ||
            text_among(text_lower(context, path_extension(relative)), ".yaml .yml .json .tgz .gz"));
}

bool cargo_add_path(Cargo *cargo, Text path, Error *error) {
    SCRATCH(scratch);
    FileKind kind = cargo_is_packing(cargo) ? file_kind(path) : FILE_MISSING;
    Texts names = {0};
    if (kind == FILE_FOLDER && !file_walk(scratch, path, is_carried, scratch, &names, error)) {
        return false;
    }
    for (size_t index = 0; index < (kind == FILE_REGULAR ? 1 : names.count); index++) {
        Text file = kind == FILE_REGULAR ? path : path_join(scratch, path, names.items[index]);
        Text content;
        if (!file_read(scratch, file, &content, error)) {
            return false;
        }
        cargo_add_file(cargo, file, content);
    }
    return true;
}

static Text fetched_name(Arena *arena, Text address) {
    return text_format(arena, "fetched/%s.tgz", sha256_hex(arena, address).data);
}

void cargo_add_fetched(Cargo *cargo, Text address, Text archive) {
    if (cargo_is_packing(cargo)) {
        keep(&cargo->fetched, fetched_name(cargo->arena, address), archive);
    }
}

static Text unpacked_name(Arena *arena, Text address) {
    return text_format(arena, "unpacked/%s", sha256_hex(arena, address).data);
}

bool cargo_add_unpacked(Cargo *cargo, Text address, Text folder, Error *error) {
    SCRATCH(scratch);
    Cargo *unpacked = cargo_is_packing(cargo) ? cargo_new(scratch) : NULL;
    if (!cargo_add_path(unpacked, folder, error)) {
        return false;
    }
    for (size_t index = 0; unpacked && index < unpacked->files.count; index++) {
        TableEntry file = unpacked->files.entries[index];
        Text below = text_from(file.key, path_absolute(scratch, folder).length + 1);
        keep(&cargo->fetched, path_join(cargo->arena, unpacked_name(scratch, address), below),
             *(Text *)file.value);
    }
    return true;
}

Text cargo_stand_in(Arena *arena, const Cargo *cargo, Text address) {
    Text folder =
        cargo_is_at_site(cargo) ? path_join(arena, cargo->folder, unpacked_name(arena, address)) : address;
    return file_kind(folder) == FILE_FOLDER ? folder : address;
}

bool cargo_find_fetched(Arena *arena, const Cargo *cargo, Text address, Text *archive, Error *error) {
    Text path = path_join(arena, cargo->folder, fetched_name(arena, address));
    if (file_kind(path) == FILE_MISSING) {
        return error_set(
            error, "this chart is not in the pack: what needs it was turned off when the pack was made");
    }
    return file_read(arena, path, archive, error);
}

// The deepest folder that holds them all, with its final slash.
static Text common_folder(const Table *files, Text entry) {
    Text common = text_slice(entry, 0, text_find_last(entry, TEXT("/")) + 1);
    for (size_t index = 0; index < files->count; index++) {
        while (!text_starts_with(files->entries[index].key, common)) {
            common.length = text_find_last(text_slice(common, 0, common.length - 1), TEXT("/")) + 1;
        }
    }
    return common;
}

static bool holds(const Table *files, Text entry) {
    for (size_t index = 0; index < files->count; index++) {
        Text path = files->entries[index].key;
        if (text_starts_with(path, entry) &&
            (path.length == entry.length || path.data[entry.length] == '/')) {
            return true;
        }
    }
    return false;
}

bool cargo_write(const Cargo *cargo, Text path, Text *archive, Text *entry, Error *error) {
    Arena *arena = cargo->arena;
    Text local = path_absolute(arena, path);
    Text root = common_folder(&cargo->files, local);
    if (holds(&cargo->files, local)) {
        *entry = path_join(arena, TEXT("source"), text_from(local, root.length));
    } else if (holds(&cargo->fetched, unpacked_name(arena, path))) {
        *entry = unpacked_name(arena, path);
    } else if (cargo->fetched.count) {
        // A chart is fetched before its dependencies.
        *entry = cargo->fetched.entries[0].key;
    } else {
        return error_set(error, "a pack cannot carry this source: save it as files first");
    }
    ArchiveEntries entries = {0};
    size_t size = 0;
    const Table *tables[] = {&cargo->files, &cargo->fetched};
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (size_t index = 0; index < tables[table]->count; index++) {
            TableEntry file = tables[table]->entries[index];
            Text name = table ? file.key : path_join(arena, TEXT("source"), text_from(file.key, root.length));
            VECTOR_PUSH(arena, &entries, (ArchiveEntry){name, *(Text *)file.value});
            size += ((Text *)file.value)->length + 4 * ARCHIVE_BLOCK;
        }
    }
    if (size > LIMIT_FILE_BYTES - MEBIBYTE) {
        return error_set(error, "the source's files are over the limit of %zu MiB",
                         LIMIT_FILE_BYTES / MEBIBYTE);
    }
    return archive_write(arena, &entries, archive, error);
}

static bool stays_inside(Text path, Error *error) {
    bool inside = path.length && !text_starts_with(path, TEXT("/")) && !memchr(path.data, 0, path.length);
    Text rest = path;
    for (Text part; inside && text_next(&rest, '/', &part);) {
        inside = !text_is(part, "..");
    }
    return inside || error_set(error, "its path \"%.*s\" leads out of its folder", TEXT_ARG(path));
}

Cargo *cargo_unpack(Arena *arena, Text archive, Text entry, Text *path, Error *error) {
    SCRATCH(scratch);
    Cargo *cargo = cargo_new(arena);
    size_t budget = LIMIT_FILE_BYTES;
    ArchiveEntries entries = {0};
    if (!stays_inside(entry, error) || !archive_read(scratch, archive, &budget, &entries, error) ||
        !file_temporary_folder(arena, &cargo->folder, error)) {
        return NULL;
    }
    for (size_t index = 0; index < entries.count; index++) {
        const ArchiveEntry *file = &entries.items[index];
        if (!stays_inside(file->path, error) ||
            !file_write(path_join(scratch, cargo->folder, file->path), file->content, error)) {
            return NULL;
        }
    }
    *path = path_join(arena, cargo->folder, entry);
    return cargo;
}
