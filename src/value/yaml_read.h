// From libyaml's events to the tree. value/yaml.h reads whole files with it.
#pragma once

#include "value/builder.h"

// Whole documents of a file, and what is read from them.
typedef struct YamlPiece {
    const SourceFile *file;
    Text text;
    uint32_t lines_before;
    size_t sharers; // the pieces among which the file's limits are divided
    bool first_only;
    Values documents;
    RepeatedKeys repeated;
    size_t lines; // as libyaml counts them
    bool parsed;
} YamlPiece;

bool yaml_parse_piece(Builder builder, YamlPiece *piece, Values *documents, Error *error);
