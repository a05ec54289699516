// Bounds on input, set well above real use. docs/limits.md states them for users.
#pragma once

#include <stddef.h>

#define MEBIBYTE ((size_t)1024 * 1024)

// One file, standard input, a program's output or a decompressed record.
#define LIMIT_FILE_BYTES (256 * MEBIBYTE)

// Levels of YAML or JSON, and of folders. Code may recurse over a tree that passed this limit.
#define LIMIT_NESTING 256

// Nodes of one YAML or JSON document. A byte or two of text can stand for one, and it takes some 70 to hold.
#define LIMIT_DOCUMENT_NODES ((size_t)4000000)

// Nodes that YAML aliases may stand for in one file, and bytes of strings likewise.
#define LIMIT_ALIAS_NODES ((size_t)1000000)
#define LIMIT_ALIAS_BYTES (64 * MEBIBYTE)

// One layer of a bundle's or a catalog's image, and all that is unpacked from the image.
#define LIMIT_IMAGE_BYTES (4096 * MEBIBYTE)

// Files and folders below one folder.
#define LIMIT_FOLDER_ENTRIES ((size_t)200000)

// The end of one container's log that is read, and of that what is kept.
#define LIMIT_LOG_LINES 2000
#define LIMIT_LOG_BYTES (MEBIBYTE / 4)

// All logs in one support bundle, and all that a bundle which is read may expand to.
#define LIMIT_BUNDLE_LOG_BYTES (128 * MEBIBYTE)
#define LIMIT_BUNDLE_BYTES (2048 * MEBIBYTE)
