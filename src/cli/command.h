// Commands and their flags, as tables. Parsing, help and suggestions are made from these.
#pragma once

#include "kube/finding.h"
#include "source/source.h"

typedef enum ExitStatus {
    EXIT_CLEAN = 0,
    EXIT_FOUND = 1,   // an error finding, or a failed rollout
    EXIT_NOT_RUN = 2, // usage, a missing file, no cluster
} ExitStatus;

typedef struct Flag {
    const char *name; // without its dashes
    char letter;
    const char *argument; // "FILE"; NULL for a switch, which also takes =true and =false
    const char *help;     // NULL hides it from help
    const char *alias;
    const char *refusal; // for a flag of Helm's that refit does not honour: why, and what to do
    // Separated by spaces: the values to complete, or further ones that a switch takes, where "none" is off.
    const char *choices;
} Flag;

// Ends with a zeroed flag.
typedef struct FlagGroup {
    const char *title;
    const Flag *flags;
} FlagGroup;

typedef struct GivenFlag {
    const Flag *flag;
    Text value;
} GivenFlag;

typedef struct Invocation {
    Arena *arena;
    const struct Command *command;
    Texts arguments;
    VECTOR(GivenFlag) flags; // in the order given
    const Flag *unfinished;  // the last word, where parsing failed for want of its value
} Invocation;

typedef struct Command {
    const char *name;
    const char *usage; // "NAME SOURCE"
    const char *summary;
    const char *description;
    const char *examples;
    size_t least_arguments;
    size_t most_arguments;
    const FlagGroup *groups[16]; // ends at the first NULL
    ExitStatus (*run)(const Invocation *invocation);
} Command;

// A command is defined in its own file as `const Command apply_command`, and listed in cli/main.c.

// Finds the command among the words, and moves the others to `rest`. Flags may come first, as with kubectl.
const Command *command_take(Arena *arena, const Command *const *commands, size_t count, const Texts *words,
                            Texts *rest);

// `words` is the command line without the program and the command.
bool invocation_parse(Invocation *invocation, const Texts *words, Error *error);

// By the flag's name. The last one given wins; flag_texts gives all.
bool flag_given(const Invocation *invocation, const char *name);
bool flag_on(const Invocation *invocation, const char *name);
Text flag_text(const Invocation *invocation, const char *name);
Texts flag_texts(const Invocation *invocation, const char *name);

// These leave the result as it is where the flag was not given.
bool flag_integer(const Invocation *invocation, const char *name, int64_t *number, Error *error);
bool flag_duration(const Invocation *invocation, const char *name, Milliseconds *duration, Error *error);
