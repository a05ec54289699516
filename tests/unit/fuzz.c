#include "fuzz.h"
#include "expect.h"

#include "base/buffer.h"

#include <ctype.h>
#include <sanitizer/common_interface_defs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

#pragma weak __sanitizer_set_death_callback

enum {
    QUICK_ROUNDS = 3000,
    LONGEST_INPUT = 8192,
    HANG_SECONDS = 20,
    EDGE_COUNT = 1 << 18
};

static uint64_t random_state;
static Text current_input;
static bool edge_seen[EDGE_COUNT];
static size_t edges_seen;

// With REFIT_COVERAGE the compiler calls this in every block, and inputs that reach new code become samples.
void __sanitizer_cov_trace_pc(void); // NOLINT(bugprone-reserved-identifier)
__attribute__((no_sanitize("address", "undefined"))) void __sanitizer_cov_trace_pc(void) {
    static uintptr_t previous;
    uintptr_t block = (uintptr_t)__builtin_return_address(0) - (uintptr_t)fuzz_run;
    bool *seen = &edge_seen[(block ^ previous) % EDGE_COUNT];
    previous = block >> 1;
    if (current_input.data && !*seen) {
        *seen = true;
        edges_seen++;
    }
}

// SplitMix64.
size_t fuzz_below(size_t bound) {
    uint64_t bits = random_state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bound ? (bits ^ bits >> 31) % bound : 0;
}

// Also at exit and before the next run, since cmocka leaves a failed check by a long jump.
__attribute__((destructor)) static void show_unfinished_input(void) {
    if (!current_input.data) {
        return;
    }
    (void)fputs("fuzz: it failed on \"", stderr);
    for (size_t index = 0; index < current_input.length; index++) {
        unsigned char byte = (unsigned char)current_input.data[index];
        (void)fprintf(stderr, isprint(byte) && byte != '"' && byte != '\\' ? "%c" : "\\%03o", byte);
    }
    (void)fputs("\"\n", stderr);
    current_input = (Text){0};
}

static void stop(int signal_number) {
    (void)fprintf(stderr, "fuzz: %s\n", signal_number == SIGPROF ? "one input takes too long" : "aborted");
    show_unfinished_input();
    _Exit(EXIT_FAILURE);
}

static Text random_piece(Text text) {
    size_t start = fuzz_below(text.length);
    return text_slice(text, start, start + 1 + fuzz_below(fuzz_below(4) ? 8 : text.length));
}

static void add_insertion(Buffer *output, const Texts *samples) {
    static const char punctuation[] = " \t\r\n\0\"'\\{}[]()<>:,.-+*&|#%$@/=!?~_019";
    static const char *const extremes[] = {
        "9223372036854775807", "-9223372036854775808", "18446744073709551616", "2147483648", "1e999", "-1",
        "\xEF\xBB\xBF",        "\xF0\x9F\x98\x80",     "\xED\xA0\x80",         "\xC2\x85",   "\x1b[", "null"};
    Text piece = random_piece(samples->items[fuzz_below(samples->count)]);
    size_t choice = fuzz_below(16);
    if (choice < 2) {
        buffer_add_byte(output, (char)fuzz_below(256));
    } else if (choice < 6) {
        buffer_add_byte(output, punctuation[fuzz_below(sizeof(punctuation) - 1)]);
    } else if (choice == 6) {
        buffer_add_string(output, extremes[fuzz_below(COUNT_OF(extremes))]);
    } else if (choice == 7) {
        for (size_t count = fuzz_below(fuzz_below(8) ? 8 : 400); count > 0; count--) {
            buffer_add(output, text_slice(piece, 0, 16));
        }
    } else if (choice < 13) {
        buffer_add(output, piece);
    }
}

static Text mutate(Arena *arena, const Texts *samples) {
    Text text = samples->items[fuzz_below(samples->count)];
    for (size_t edits = 1 + fuzz_below(1 + fuzz_below(6)); edits > 0; edits--) {
        Buffer output = {.arena = arena};
        size_t position = fuzz_below(text.length + 1);
        size_t removed = fuzz_below(2) ? 0 : 1 + fuzz_below(fuzz_below(8) ? 4 : text.length);
        buffer_add(&output, text_slice(text, 0, position));
        add_insertion(&output, samples);
        buffer_add(&output, text_from(text, position + removed));
        text = text_slice(buffer_text(&output), 0, LONGEST_INPUT);
    }
    return text;
}

static void try_input(Arena *arena, Text input, FuzzCheck *check) {
    char *exact = memcpy(arena_allocate(arena, input.length, 1), text_data(input), input.length);
    // Processor time, so that a busy machine fails nothing.
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = HANG_SECONDS}, NULL);
    current_input = (Text){exact, input.length};
    check(arena, current_input);
    current_input = (Text){0};
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}

static int64_t setting(const char *name) {
    int64_t number = 0;
    return text_to_integer(text_of(getenv(name)), &number) ? number : 0;
}

static void prepare(void) {
    show_unfinished_input();
    random_state = (uint64_t)setting("FUZZ_SEED");
    edges_seen = 0;
    memset(edge_seen, 0, sizeof(edge_seen));
    struct sigaction action = {.sa_handler = stop};
    sigaction(SIGPROF, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
    if (__sanitizer_set_death_callback) {
        __sanitizer_set_death_callback(show_unfinished_input);
    }
}

void fuzz_run(const char *name, const char *const *samples, size_t count, FuzzCheck *check) {
    SCRATCH(arena);
    Texts kept = {0};
    for (size_t index = 0; index < count; index++) {
        VECTOR_PUSH(arena, &kept, text_of(samples[index]));
    }
    prepare();
    int64_t seconds = setting("FUZZ_SECONDS");
    clock_t end = clock() + seconds * CLOCKS_PER_SEC;
    size_t round = 0;
    for (; count && (round < QUICK_ROUNDS || (seconds && clock() < end)); round++) {
        SCRATCH(scratch);
        Text input = round < count ? kept.items[round] : mutate(scratch, &kept);
        size_t edges_before = edges_seen;
        try_input(scratch, input, check);
        if (round >= count && edges_seen > edges_before) {
            VECTOR_PUSH(arena, &kept, text_copy(arena, input));
        }
    }
    if (seconds) {
        printf("fuzz: %s: %zu inputs in %ld s, %zu edges\n", name, round, (long)seconds, edges_seen);
    }
}

static void collect(Arena *arena, Value *value, Values *nodes) {
    for (size_t index = 0; index < value_length(value) + value_member_count(value); index++) {
        Value *child = value->kind == VALUE_LIST ? value->items[index] : value->members[index].value;
        VECTOR_PUSH(arena, nodes, child);
        collect(arena, child, nodes);
    }
}

void fuzz_mistype(Arena *arena, const Values *roots) {
    Values nodes = {0};
    for (size_t index = 0; index < roots->count; index++) {
        collect(arena, roots->items[index], &nodes);
    }
    const Value *others =
        parse_yaml(arena, "[~, '', word, -1, 9223372036854775807, 1e300, true, [], {}, [~], {a: ~}]");
    for (size_t count = fuzz_below(4); count > 0 && nodes.count; count--) {
        const Value *other = fuzz_below(4) ? value_item(others, fuzz_below(value_length(others)))
                                           : nodes.items[fuzz_below(nodes.count)];
        *nodes.items[fuzz_below(nodes.count)] = *value_copy(arena, other);
    }
}
