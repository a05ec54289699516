// The functions that draw on randomness. Each result is kept in the record, and is given again as long as the
// same call, with the same arguments, stands in the same file or item.
#include "source/kots/application.h"

#include "base/clock.h"
#include "base/codec.h"
#include "base/regex.h"
#include "template/tables.h"

enum {
    NO_DAYS = 0,
    // Less is taken for part of a name.
    SHORTEST_SECRET = 12,
    HALF_A_DAY = 12 * 60 * 60,
    MOST_DAYS = 1000000
};

typedef Value *Generator(TemplateCall *call, const char *name, Value **arguments, size_t count);

typedef struct Generation {
    Text place;
    const char *name;
    Value **arguments;
    size_t count;
    size_t days_position; // of a certificate's lifetime among the arguments, or NO_DAYS
    Generator *generate;
} Generation;

// Counts the call too, since two alike in one place must not give the same.
static Text identify(TemplateCall *call, const Generation *generation) {
    Application *application = call->context;
    Arena *arena = call->arena;
    Value *parts = value_new_list(arena);
    value_push(arena, parts, value_new_string(arena, generation->place));
    value_push(arena, parts, value_new_string(arena, text_of(generation->name)));
    for (size_t index = 0; index < generation->count; index++) {
        value_push(arena, parts, generation->arguments[index]);
    }
    Text digest = sha256_hex(arena, json_text(arena, template_marshal(call, parts)));
    size_t *earlier = table_get(&application->calls, digest);
    if (!earlier) {
        earlier = ARENA_NEW(arena, size_t);
        table_put(&application->calls, digest, earlier);
    }
    return text_format(arena, "%.32s-%zu", digest.data, (*earlier)++);
}

// A certificate is made anew once half of its life is over.
static Value *new_entry(TemplateCall *call, const Generation *generation) {
    const Value *result =
        generation->generate(call, generation->name, generation->arguments, generation->count);
    if (!result) {
        return NULL;
    }
    Value *entry = value_new_map(call->arena);
    value_set(call->arena, entry, "value", (Value *)template_marshal(call, result));
    if (generation->days_position) {
        int64_t days = generation->arguments[generation->days_position]->integer % MOST_DAYS;
        value_set_text(call->arena, entry, "until",
                       time_format(call->arena, clock_now() + SECONDS(days * HALF_A_DAY)));
    }
    return entry;
}

static Value *remember(TemplateCall *call, Generation generation) {
    Application *application = call->context;
    Arena *arena = call->arena;
    Text key = identify(call, &generation);
    Value *entry = value_get(value_at(application->earlier, "generated"), key);
    if (!value_at(entry, "value") ||
        (generation.days_position && time_parse(value_text_at(entry, "until")) < clock_now())) {
        entry = new_entry(call, &generation);
    }
    if (!entry) {
        return NULL;
    }
    value_put(arena, value_ensure_map(arena, application->state, "generated"), key, entry);
    Value *value = value_at(entry, "value");
    if (value_text(value).length >= SHORTEST_SECRET) {
        kots_hide(application, value->text);
    }
    if (generation.days_position) {
        return template_new_struct(arena, &sprig_certificate_type, value);
    }
    return value->kind == VALUE_INTEGER ? template_new_int(arena, value->integer) : value;
}

static Value *remember_call(TemplateCall *call, const char *name, Generator *generate) {
    Text place = ((const Application *)call->context)->place;
    return remember(call, (Generation){place, name, call->arguments, call->count,
                                       (size_t)call->function->variant, generate});
}

// The variant is the position of the days.
static Value *run_sprig(TemplateCall *call) {
    return remember_call(call, call->function->name, template_delegate);
}

// A number in the template is an int, and one from ParseUint a uint64.
static bool check_length(TemplateCall *call) {
    const Value *length = call->arguments[0];
    return (length->kind == VALUE_INTEGER && length->integer >= 0) ||
           template_fail(call, "%s needs a length that is a whole number", call->function->name);
}

static Value *run_bytes(TemplateCall *call) {
    return check_length(call) ? remember_call(call, "randBytes", template_delegate) : NULL;
}

// LENGTH [CLASS], where the class is written as in a regular expression.
static Value *generate_string(TemplateCall *call, const char *name, Value **arguments, size_t count) {
    SCRATCH(scratch);
    Error error;
    const Regex *class =
        regex_compile(scratch, count > 1 ? arguments[1]->text : TEXT("[_A-Za-z0-9]"), &error);
    Buffer alphabet = {.arena = scratch};
    for (int code = ' '; class && code <= '~'; code++) {
        char byte = (char)code;
        buffer_add(&alphabet, (Text){&byte, regex_matches(class, (Text){&byte, 1})});
    }
    if (!alphabet.length) {
        return template_fail(call, "%s needs a class of printable ASCII characters, such as [a-z0-9]", name);
    }
    Value *bounds[] = {template_new_int(scratch, 0), template_new_int(scratch, (int64_t)alphabet.length)};
    Buffer text = {.arena = call->arena};
    for (int64_t left = arguments[0]->integer; left > 0; left--) {
        const Value *choice =
            template_afford(call, 1, 1024) ? template_delegate(call, "randInt", bounds, 2) : NULL;
        if (!choice) {
            return NULL;
        }
        buffer_add_byte(&text, alphabet.data[choice->integer]);
    }
    return value_new_string(call->arena, buffer_text(&text));
}

static Value *run_string(TemplateCall *call) {
    return check_length(call) ? remember_call(call, "RandomString", generate_string) : NULL;
}

// The TLS functions name their certificates, so that a key is found from anywhere in the release.
static Value *named_pair(TemplateCall *call, Generation generation) {
    Application *application = call->context;
    Value *pair = table_get(&application->key_pairs, generation.place);
    if (!pair) {
        generation.generate = template_delegate;
        pair = remember(call, generation);
        table_put(&application->key_pairs, generation.place, pair);
    }
    return pair;
}

// The variant says whether the key is wanted.
static Value *half_of(TemplateCall *call, const Value *pair) {
    return pair ? value_at(pair->opaque.data, call->function->variant ? "Key" : "Cert") : NULL;
}

// NAME COMMON-NAME ADDRESSES NAMES DAYS
static Value *run_self_signed(TemplateCall *call) {
    Application *application = call->context;
    Value **given = call->arguments;
    Text short_name = text_format(call->arena, "certificate %.*s", TEXT_ARG(given[0]->text));
    if (call->count != 5) {
        const Value *pair = table_get(&application->key_pairs, short_name);
        return pair ? half_of(call, pair) : value_new_string(call->arena, TEXT(""));
    }
    if (given[1]->kind != VALUE_STRING || given[4]->kind != VALUE_INTEGER) {
        return template_fail(call, "%s needs a name, a common name, addresses, names and days",
                             call->function->name);
    }
    Value *arguments[] = {given[1], given[2], given[3], given[4]};
    for (size_t index = 1; index <= 2; index++) {
        arguments[index] = value_length(arguments[index]) ? arguments[index] : value_new_list(call->arena);
    }
    Text name = text_format(call->arena, "%s:%.*s", short_name.data, TEXT_ARG(given[1]->text));
    Value *pair = named_pair(call, (Generation){name, "genSelfSignedCert", arguments, 4, 3});
    table_put(&application->key_pairs, short_name, pair);
    return half_of(call, pair);
}

static Value *authority(TemplateCall *call) {
    Value *arguments[] = {call->arguments[0], call->arguments[call->count - 1]};
    Text name = text_format(call->arena, "authority %.*s", TEXT_ARG(arguments[0]->text));
    return named_pair(call, (Generation){name, "genCA", arguments, 2, 1});
}

static Value *run_authority(TemplateCall *call) {
    return half_of(call, authority(call));
}

// AUTHORITY NAME COMMON-NAME ADDRESSES NAMES DAYS
static Value *run_signed(TemplateCall *call) {
    Value **given = call->arguments;
    Value *arguments[] = {given[2], given[3], given[4], given[5], authority(call)};
    Text name = text_format(call->arena, "signed %.*s:%.*s:%.*s", TEXT_ARG(given[0]->text),
                            TEXT_ARG(given[1]->text), TEXT_ARG(given[2]->text));
    return arguments[4]
               ? half_of(call, named_pair(call, (Generation){name, "genSignedCert", arguments, 5, 3}))
               : NULL;
}

const TemplateFunction kots_generators[] = {
    {"RandomString", "vs*", run_string},
    {"RandomBytes", "v", run_bytes},
    {"TLSCert", "sslli", run_self_signed, false},
    {"TLSKey", "sv*", run_self_signed, true},
    {"TLSCACert", "si", run_authority, false},
    {"TLSCertFromCA", "ssslli", run_signed, false},
    {"TLSKeyFromCA", "ssslli", run_signed, true},
    {"randAlphaNum", "i", run_sprig},
    {"randAlpha", "i", run_sprig},
    {"randNumeric", "i", run_sprig},
    {"randAscii", "i", run_sprig},
    {"randBytes", "i", run_sprig},
    {"randInt", "ii", run_sprig},
    {"uuidv4", "", run_sprig},
    {"shuffle", "s", run_sprig},
    {"bcrypt", "s", run_sprig},
    {"htpasswd", "ss", run_sprig},
    {"encryptAES", "ss", run_sprig},
    {"genPrivateKey", "s", run_sprig},
    {"genCA", "si", run_sprig, 1},
    {"genCAWithKey", "sis", run_sprig, 1},
    {"genSelfSignedCert", "slli", run_sprig, 3},
    {"genSelfSignedCertWithKey", "sllis", run_sprig, 3},
    {"genSignedCert", "slliv", run_sprig, 3},
    {"genSignedCertWithKey", "sllivs", run_sprig, 3},
    {0},
};
