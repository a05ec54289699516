#include "source/platform/lock_file.h"

#include "base/file.h"
#include "kube/image_reference.h"
#include "source/platform/spellings.h"
#include "value/yaml.h"
#include "value/yaml_write.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    LOCK_FORMAT = 1
};

Text lock_file_path(Arena *arena, Text platform_file) {
    return text_format(arena, "%.*s.lock",
                       TEXT_ARG(text_without_suffix(platform_file, path_extension(platform_file))));
}

Value *lock_file_pin(Arena *arena, const Value *fields) {
    Value *pin = value_new_map(arena);
    Text rest = TEXT(LOCK_FIELDS);
    for (Text field; text_next(&rest, ' ', &field);) {
        Value *value = spelled_as_text(arena, value_get(fields, field));
        if (value_text(value).length) {
            value_put(arena, pin, field, value);
        }
    }
    return pin;
}

static Value *read_pins(Arena *arena, const Value *entries, Error *error) {
    Value *pins = value_new_map(arena);
    for (size_t index = 0; index < value_member_count(entries); index++) {
        Member entry = entries->members[index];
        Value *pin = lock_file_pin(arena, entry.value);
        const Value *digest = value_at(pin, "digest");
        if (!value_at(pin, "source") || (digest && !image_digest_is_valid(digest->text))) {
            error_set_at(error, value_location(entry.value),
                         "the pin of %.*s has no source, or no valid digest", TEXT_ARG(entry.key));
            return NULL;
        }
        value_place(pin, value_location(entry.value));
        value_put(arena, pins, entry.key, pin);
    }
    return pins;
}

Value *lock_file_read(Arena *arena, Text path, Error *error) {
    if (file_kind(path) == FILE_MISSING) {
        return value_new_map(arena);
    }
    SourceFile *file = source_file_new(arena, path, TEXT(""));
    const Value *root =
        file_read(arena, path, &file->content, error) ? yaml_parse_first(arena, file, error) : NULL;
    if (!root) {
        return NULL;
    }
    int64_t format = value_integer_at(root, "format", 0);
    if (format != LOCK_FORMAT || !value_is(value_at(root, "components"), VALUE_MAP)) {
        error_set_at(error, (Location){file, 1},
                     format > LOCK_FORMAT ? "this lock file is from a newer refit"
                                          : "this is not a lock file: delete it, and run refit update");
        return NULL;
    }
    return read_pins(arena, value_at(root, "components"), error);
}

bool lock_file_write(Text path, const Value *pins, Error *error) {
    SCRATCH(scratch);
    Buffer content = {.arena = scratch};
    buffer_format(&content, "# Written by `refit update`. Keep it with the platform's file.\nformat: %d\n",
                  LOCK_FORMAT);
    Value *root = value_new_map(scratch);
    value_set(scratch, root, "components", (Value *)pins);
    yaml_write(&content, root);
    // It holds no secret, and whoever reads the platform has to read it too.
    return file_write(path, buffer_text(&content), error) &&
           (chmod(text_string(scratch, path), S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH) == 0 ||
            error_set(error, "%.*s: %s", TEXT_ARG(path), strerror(errno)));
}
