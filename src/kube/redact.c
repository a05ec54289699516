#include "kube/redact.h"

#include "base/buffer.h"
#include "base/codec.h"
#include "kube/credential.h"
#include "kube/pod.h"

#include <ctype.h>

// A short secret is hidden only where it stands as a word; a longer one anywhere.
enum {
    PREFIX_LENGTH = 4,
    SHORTEST_ANYWHERE = 8,
    SHORTEST_LINE = 16,
    LONGEST_PASSWORD = 512,
    // Up to here a number is far more likely a port or a count.
    LARGEST_PLAIN_NUMBER = 65535
};

// Secrets with one prefix are told apart by their length and then by the table, so many do not slow a search.
typedef VECTOR(size_t) Lengths;

struct Redactor {
    Arena *arena;
    Table secrets;
    Table prefixes;
};

Redactor *redactor_new(Arena *arena) {
    Redactor *redactor = ARENA_NEW(arena, Redactor);
    *redactor = (Redactor){.arena = arena, .secrets = {.arena = arena}, .prefixes = {.arena = arena}};
    return redactor;
}

static void add_pattern(Redactor *redactor, Text pattern) {
    if (pattern.length < PREFIX_LENGTH || table_get(&redactor->secrets, pattern)) {
        return;
    }
    pattern = text_copy(redactor->arena, pattern);
    table_add(&redactor->secrets, pattern);
    Text prefix = text_slice(pattern, 0, PREFIX_LENGTH);
    Lengths *lengths = table_get(&redactor->prefixes, prefix);
    if (!lengths) {
        lengths = ARENA_NEW(redactor->arena, Lengths);
        table_put(&redactor->prefixes, prefix, lengths);
    }
    for (size_t index = 0; index < lengths->count; index++) {
        if (lengths->items[index] == pattern.length) {
            return;
        }
    }
    VECTOR_PUSH(redactor->arena, lengths, pattern.length);
}

static Text percent_encode(Arena *arena, Text text) {
    Buffer encoded = {.arena = arena};
    for (size_t index = 0; index < text.length; index++) {
        unsigned char byte = (unsigned char)text.data[index];
        if (isalnum(byte) || (byte && strchr("-._~", byte))) {
            buffer_add_byte(&encoded, (char)byte);
        } else {
            buffer_format(&encoded, "%%%02X", byte);
        }
    }
    return buffer_text(&encoded);
}

// As it is, and as programs print it: in base64, inside a JSON string and inside a URL.
static void add_forms(Redactor *redactor, Text secret) {
    SCRATCH(scratch);
    Text bare = text_trim(secret);
    if (bare.length < PREFIX_LENGTH) {
        return;
    }
    add_pattern(redactor, bare);
    add_pattern(redactor, base64_encode(scratch, secret));
    if (bare.length > LONGEST_PASSWORD) {
        return;
    }
    add_pattern(redactor, base64_encode(scratch, bare));
    // `echo $PASSWORD | base64` takes the line break along.
    add_pattern(redactor, base64_encode(scratch, text_format(scratch, "%.*s\n", TEXT_ARG(bare))));
    add_pattern(redactor, percent_encode(scratch, bare));
    for (int escapes_html = 0; escapes_html < 2; escapes_html++) {
        Buffer quoted = {.arena = scratch};
        json_write_string(&quoted, bare, (JsonStyle){.escape_html = escapes_html});
        add_pattern(redactor, text_slice(buffer_text(&quoted), 1, quoted.length - 1));
    }
}

void redactor_add(Redactor *redactor, Text secret) {
    SCRATCH(scratch);
    add_forms(redactor, secret);
    // A Secret may be a whole file or URL, of which a log shows only the password.
    Texts inner = credentials_find(scratch, secret);
    for (size_t index = 0; index < inner.count; index++) {
        add_forms(redactor, inner.items[index]);
        // Docker keeps a login as USER:PASSWORD in base64.
        Text login;
        Text user;
        Text password;
        if (base64_decode(scratch, inner.items[index], &login) &&
            text_cut(login, TEXT(":"), &user, &password)) {
            add_forms(redactor, password);
        }
    }
    // A key reaches a log one line at a time.
    Text line;
    while (text_next(&secret, '\n', &line)) {
        line = text_trim(line);
        if (line.length >= SHORTEST_LINE && !text_contains(line, TEXT(" "))) {
            add_pattern(redactor, line);
        }
    }
}

// A plain word such as "postgres" under a key such as "username": hiding it would hide names and images too.
static bool is_public_word(Text key, Text value) {
    static const char *const keys[] = {"user", "username", "database",  "dbname",
                                       "host", "port",     "namespace", "type"};
    SCRATCH(scratch);
    bool public = text_among(value, "true false");
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        public = public || text_ends_with(text_lower(scratch, key), text_of(keys[index]));
    }
    return public && value.length < 12 &&
           strspn(text_string(scratch, value), "abcdefghijklmnopqrstuvwxyz0123456789") == value.length;
}

static void add_entries(Redactor *redactor, const Value *entries, bool encoded) {
    SCRATCH(scratch);
    for (size_t index = 0; index < value_member_count(entries); index++) {
        const Value *entry = entries->members[index].value;
        Text secret = entry->kind < VALUE_STRING ? text_of(entry->spelling) : value_text(entry);
        Text decoded;
        if (encoded && base64_decode(scratch, secret, &decoded)) {
            secret = decoded;
        }
        if (!is_public_word(entries->members[index].key, secret)) {
            redactor_add(redactor, secret);
        }
    }
}

void redactor_add_object(Redactor *redactor, const Object *object) {
    if (object_is(object, "Secret")) {
        add_entries(redactor, value_at(object->value, "data"), true);
        add_entries(redactor, value_at(object->value, "stringData"), false);
    }
}

void redactor_add_release(Redactor *redactor, const Release *release) {
    const Value *sensitive = release_wish(release, "sensitive");
    for (size_t index = 0; index < value_length(sensitive); index++) {
        redactor_add(redactor, value_text(sensitive->items[index]));
    }
    for (size_t index = 0; release && index < release->objects.count; index++) {
        redactor_add_object(redactor, release->objects.items[index]);
    }
    for (size_t index = 0; release && index < release->duplicates.count; index++) {
        redactor_add_object(redactor, release->duplicates.items[index]);
    }
}

static bool is_word_byte(Text text, size_t offset) {
    return offset < text.length && isalnum((unsigned char)text.data[offset]);
}

// The length of the longest secret that starts at `offset`, or 0.
static size_t secret_at(const Redactor *redactor, Text text, size_t offset) {
    const Lengths *lengths = table_get(&redactor->prefixes, text_slice(text, offset, offset + PREFIX_LENGTH));
    size_t longest = 0;
    for (size_t index = 0; lengths && index < lengths->count; index++) {
        size_t length = lengths->items[index];
        bool inside_word = is_word_byte(text, offset - 1) || is_word_byte(text, offset + length);
        if (length > longest && offset + length <= text.length &&
            (length >= SHORTEST_ANYWHERE || !inside_word) &&
            table_get(&redactor->secrets, text_slice(text, offset, offset + length))) {
            longest = length;
        }
    }
    return longest;
}

Text redact_text(Arena *arena, const Redactor *redactor, Text text) {
    Buffer output = {.arena = arena};
    size_t copied = 0;
    for (size_t offset = 0; redactor && redactor->secrets.count && offset < text.length; offset++) {
        size_t length = secret_at(redactor, text, offset);
        // One that overlaps the last extends it.
        if (length && offset >= copied) {
            buffer_add(&output, text_slice(text, copied, offset));
            buffer_add_string(&output, REDACTED);
        }
        copied = length && offset + length > copied ? offset + length : copied;
    }
    if (!copied) {
        return text;
    }
    buffer_add(&output, text_from(text, copied));
    return buffer_text(&output);
}

Value *redact_value(Arena *arena, const Redactor *redactor, const Value *value) {
    Value *copy = value_copy_shallow(arena, value);
    if (value_is(copy, VALUE_STRING)) {
        copy->text = redact_text(arena, redactor, copy->text);
    }
    for (size_t index = 0; index < value_length(copy); index++) {
        copy->items[index] = redact_value(arena, redactor, copy->items[index]);
    }
    for (size_t index = 0; index < value_member_count(copy); index++) {
        copy->members[index].value = redact_value(arena, redactor, copy->members[index].value);
    }
    return copy;
}

void redact_finding(const Redactor *redactor, Finding *finding) {
    Text *texts[] = {&finding->message, &finding->fix, &finding->label, &finding->related_label};
    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        *texts[index] = redact_text(finding->arena, redactor, *texts[index]);
    }
    for (size_t index = 0; index < finding->evidence.count; index++) {
        finding->evidence.items[index] =
            redact_text(finding->arena, redactor, finding->evidence.items[index]);
    }
}

static bool is_credential_name(Text name) {
    return credential_is_named(name) || text_equal_fold(name, TEXT("authorization"));
}

static bool is_credential_value(const Value *value) {
    bool is_scalar =
        value_text(value).length || value_is(value, VALUE_INTEGER) || value_is(value, VALUE_FLOAT);
    return is_scalar && !text_starts_with(value_text(value), TEXT("$(")) &&
           !text_among(value_text(value), "true false");
}

static bool is_credential(const Value *map, Member member) {
    Text name = text_is(member.key, "value") ? value_text_at(map, "name") : member.key;
    return is_credential_value(member.value) && is_credential_name(name);
}

// As in `password: {value: ...}` and `tokens: [...]`. `hidden` is the member's redacted copy.
static void hide_wrapped(Arena *arena, Text key, Value *hidden) {
    if (is_credential_value(value_at(hidden, "value")) && credential_is_named(key)) {
        value_set_text(arena, hidden, "value", TEXT(REDACTED));
    }
    // Those are lists of the names of Secrets.
    bool is_list = value_length(hidden) && !text_ends_with(key, TEXT("ecrets")) &&
                   credential_is_named(text_without_suffix(key, TEXT("s")));
    for (size_t index = 0; is_list && index < hidden->count; index++) {
        if (is_credential_value(hidden->items[index])) {
            hidden->items[index] = value_new_string(arena, TEXT(REDACTED));
        }
    }
}

// A short value such as "admin" would be hidden wherever that word stands; so would a path, or the name of
// a Secret, as in `tlsSecret: web-certificate`.
static bool is_searchable(const Value *map, Member member) {
    SCRATCH(scratch);
    Text value = value_text(member.value);
    Text name = text_lower(scratch, text_is(member.key, "value") ? value_text_at(map, "name") : member.key);
    bool names_secret = text_ends_with(name, TEXT("secret")) && text_contains(value, TEXT("-")) &&
                        strspn(text_string(scratch, value), "abcdefghijklmnopqrstuvwxyz-") == value.length &&
                        !text_contains(name, TEXT("client"));
    return value.length >= SHORTEST_ANYWHERE && !text_starts_with(value, TEXT("/")) && !names_secret;
}

void redactor_add_settings(Redactor *redactor, const Value *settings) {
    for (size_t index = 0; index < value_length(settings); index++) {
        redactor_add_settings(redactor, settings->items[index]);
    }
    for (size_t index = 0; index < value_member_count(settings); index++) {
        Member member = settings->members[index];
        if (is_credential(settings, member) && is_searchable(settings, member)) {
            redactor_add(redactor, member.value->text);
        }
        redactor_add_settings(redactor, member.value);
    }
}

// In a command line, the word after "--password".
static bool follows_credential_flag(const Value *list, size_t index) {
    Text flag = value_text(value_item(list, index - 1));
    return text_starts_with(flag, TEXT("-")) && !text_contains(flag, TEXT("=")) &&
           credential_is_named(flag) && !text_starts_with(value_text(list->items[index]), TEXT("-"));
}

Value *redact_thoroughly(Arena *arena, const Redactor *redactor, const Value *value) {
    Value *copy = value_copy_shallow(arena, value);
    if (value_is(copy, VALUE_STRING)) {
        copy->text = credentials_hide(arena, redact_text(arena, redactor, copy->text));
    }
    // A value that YAML took for a number may be a Secret's.
    if (value_is(copy, VALUE_INTEGER) && copy->integer > LARGEST_PLAIN_NUMBER && redactor &&
        table_get(&redactor->secrets, json_text(arena, copy))) {
        return value_new_string(arena, TEXT(REDACTED));
    }
    for (size_t index = 0; index < value_length(copy); index++) {
        copy->items[index] = follows_credential_flag(value, index)
                                 ? value_new_string(arena, TEXT(REDACTED))
                                 : redact_thoroughly(arena, redactor, value->items[index]);
    }
    for (size_t index = 0; index < value_member_count(copy); index++) {
        Member member = value->members[index];
        copy->members[index].value = is_credential(value, member)
                                         ? value_new_string(arena, TEXT(REDACTED))
                                         : redact_thoroughly(arena, redactor, member.value);
        hide_wrapped(arena, member.key, copy->members[index].value);
    }
    return copy;
}

void redactor_learn(Redactor *redactor, const Object *object) {
    redactor_add_object(redactor, object);
    if (object_is(object, "ConfigMap")) {
        redactor_add_settings(redactor, value_at(object->value, "data"));
    }
    SCRATCH(scratch);
    Values containers = pod_containers(scratch, pod_spec(object));
    for (size_t index = 0; index < containers.count; index++) {
        redactor_add_settings(redactor, value_at(containers.items[index], "env"));
    }
}
