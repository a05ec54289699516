// The kubeconfig files in force, merged: the first to define a name or the current context wins.
#pragma once

#include "base/error.h"
#include "base/table.h"
#include "value/value.h"

typedef struct KubeconfigFiles {
    Texts searched;
    bool found;
    Text current_context;
    // From a name to its `cluster`, `user` or `context`.
    Table clusters;
    Table users;
    Table contexts;
} KubeconfigFiles;

// The file `explicit_path`, which must exist; or else those in KUBECONFIG, or else ~/.kube/config.
bool kubeconfig_files_read(Arena *arena, Text explicit_path, KubeconfigFiles *files, Error *error);

// A kubeconfig that someone else wrote. Fails where it names a file or a program.
bool kubeconfig_files_parse_foreign(Arena *arena, Text content, KubeconfigFiles *files, Error *error);

// A scalar as it was written, even if YAML takes it for a number.
Text kubeconfig_text(Arena *arena, const Value *value);

// A path, which is relative to the file that it stands in.
Text kubeconfig_path(Arena *arena, const Value *value);
