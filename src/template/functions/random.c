// Sprig's random text and numbers, all from the kernel's generator.
#include "template/call.h"

#include "base/codec.h"
#include "base/unicode.h"

typedef enum Alphabet {
    LETTERS_AND_DIGITS,
    LETTERS,
    DIGITS,
    PRINTABLE,
} Alphabet;

// Draws many bytes at a time, since each drawing is a system call.
typedef struct Dice {
    TemplateCall *call;
    Text unused;
} Dice;

static Dice new_dice(TemplateCall *call) {
    template_mark_unrepeatable(call);
    return (Dice){call};
}

// Each number below `bound` is equally likely.
static uint64_t roll(Dice *dice, uint64_t bound) {
    uint64_t number = 0;
    do {
        if (!dice->unused.length) {
            dice->unused = random_bytes(dice->call->arena, 32 * sizeof(number));
        }
        memcpy(&number, text_data(dice->unused), sizeof(number));
        dice->unused = text_from(dice->unused, sizeof(number));
    } while (number >= UINT64_MAX - UINT64_MAX % bound);
    return number % bound;
}

static bool belongs(Rune rune, Alphabet alphabet) {
    return alphabet == PRINTABLE || (alphabet != DIGITS && rune_is_letter(rune)) ||
           (alphabet != LETTERS && rune_is_digit(rune));
}

static Value *run_text(TemplateCall *call) {
    Dice dice = new_dice(call);
    for (int64_t left = call_integer(call, 0); left > 0 && engine_spend(call->set, 1);) {
        char byte = (char)(' ' + roll(&dice, '~' - ' ' + 1));
        if (belongs(byte, (Alphabet)call_variant(call))) {
            buffer_add_byte(call_output(call), byte);
            left--;
        }
    }
    return call_finish(call);
}

static Value *run_bytes(TemplateCall *call) {
    int64_t count = call_integer(call, 0);
    if (count < 0) {
        return template_fail(call, "randBytes needs a count that is not negative");
    }
    template_mark_unrepeatable(call);
    return template_afford(call, (size_t)count, 1)
               ? call_string(call, base64_encode(call->arena, random_bytes(call->arena, (size_t)count)))
               : NULL;
}

static Value *run_integer(TemplateCall *call) {
    int64_t least = call_integer(call, 0);
    int64_t span = 0;
    if (__builtin_sub_overflow(call_integer(call, 1), least, &span) || span <= 0) {
        return template_fail(call, "randInt needs a first number that is below the second");
    }
    Dice dice = new_dice(call);
    return template_new_int(call->arena, least + (int64_t)roll(&dice, (uint64_t)span));
}

static Value *run_uuid(TemplateCall *call) {
    Dice dice = new_dice(call);
    for (const char *place = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx"; *place; place++) {
        Text choices =
            *place == 'x' ? TEXT("0123456789abcdef") : (*place == 'y' ? TEXT("89ab") : (Text){place, 1});
        buffer_add_byte(call_output(call), choices.data[roll(&dice, choices.length)]);
    }
    return call_finish(call);
}

static Value *run_shuffle(TemplateCall *call) {
    Dice dice = new_dice(call);
    Text rest = call_text(call, 0);
    Rune *runes = arena_allocate(call->arena, rest.length, sizeof(Rune));
    size_t count = 0;
    for (; rest.length && engine_spend(call->set, 1); count++) {
        size_t place = roll(&dice, count + 1);
        runes[count] = runes[place];
        runes[place] = rune_next(&rest);
    }
    for (size_t index = 0; index < count; index++) {
        buffer_add_rune(call_output(call), runes[index]);
    }
    return call_finish(call);
}

const TemplateFunction sprig_random[] = {
    {"randAlphaNum", "i", run_text, LETTERS_AND_DIGITS},
    {"randAlpha", "i", run_text, LETTERS},
    {"randNumeric", "i", run_text, DIGITS},
    {"randAscii", "i", run_text, PRINTABLE},
    {"randBytes", "i", run_bytes},
    {"randInt", "ii", run_integer},
    {"uuidv4", "", run_uuid},
    {"shuffle", "s", run_shuffle},
    {0},
};
