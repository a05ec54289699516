// The files that a source is made of, so that a pack can carry it to a site with no network.
//
// While `refit pack` loads a source, each kind adds what it reads and fetches. At the site they are unpacked,
// local files keep their places relative to one another, and what was fetched is looked up here.
// Every function accepts a NULL cargo, and does nothing where it has no part to play.
#pragma once

#include "base/error.h"
#include "base/table.h"

typedef struct Cargo {
    Arena *arena;
    // While packing.
    Table files;    // from an absolute path to its content
    Table fetched;  // from a name in the pack to its content
    Texts settings; // paths that hold the site's settings
    Texts withheld; // those of them that were met among the source's files
    Texts left_out; // optional components that are turned off, and whose images are therefore not packed
    // At the site.
    Text folder;
} Cargo;

Cargo *cargo_new(Arena *arena);
bool cargo_is_packing(const Cargo *cargo);
bool cargo_is_at_site(const Cargo *cargo);

// Keeps a file out of the pack, even if it lies among the source's.
void cargo_withhold(Cargo *cargo, Text path);

// Copies the content.
void cargo_add_file(Cargo *cargo, Text path, Text content);

// A file, or the YAML, JSON and chart archives below a folder, but for hidden ones.
bool cargo_add_path(Cargo *cargo, Text path, Error *error);

// A chart archive from a server. `address` is whatever the user or a chart asked for; only its hash is kept.
void cargo_add_fetched(Cargo *cargo, Text address, Text archive);

// Files that were unpacked from an image: at the site, cargo_stand_in gives their folder for that address.
bool cargo_add_unpacked(Cargo *cargo, Text address, Text folder, Error *error);
Text cargo_stand_in(Arena *arena, const Cargo *cargo, Text address);

// At the site.
bool cargo_find_fetched(Arena *arena, const Cargo *cargo, Text address, Text *archive, Error *error);

// As a tar.gz, with the place in it of the source that the user named `path`.
bool cargo_write(const Cargo *cargo, Text path, Text *archive, Text *entry, Error *error);

// Into a private folder that lasts as long as the arena. Gives the path of the entry there.
Cargo *cargo_unpack(Arena *arena, Text archive, Text entry, Text *path, Error *error);
