#include "source/helm/places.h"

#include "base/file.h"

#include <stdlib.h>

typedef struct Home {
    const char *helm_variable;
    const char *xdg_variable;
    const char *fallback; // below HOME
} Home;

static const Home config_home = {"HELM_CONFIG_HOME", "XDG_CONFIG_HOME", ".config/helm"};
static const Home cache_home = {"HELM_CACHE_HOME", "XDG_CACHE_HOME", ".cache/helm"};
static const Home data_home = {"HELM_DATA_HOME", "XDG_DATA_HOME", ".local/share/helm"};

static Text below_variable(Arena *arena, const char *variable, const char *name) {
    Text folder = text_of(getenv(variable));
    return folder.length ? path_join(arena, folder, text_of(name)) : folder;
}

Text helm_place(Arena *arena, const ChartOptions *options, Place place) {
    const struct {
        Text flag;
        const char *variable;
        const Home *home;
        const char *name;
    } places[] = {
        [PLACE_REPOSITORY_LIST] = {options->repository_config, "HELM_REPOSITORY_CONFIG", &config_home,
                                   "repositories.yaml"},
        [PLACE_INDEX_CACHE] = {options->repository_cache, "HELM_REPOSITORY_CACHE", &cache_home, "repository"},
        [PLACE_CHART_CACHE] = {options->content_cache, "HELM_CONTENT_CACHE", &cache_home, "content"},
        [PLACE_PLUGINS] = {{0}, "HELM_PLUGINS", &data_home, "plugins"},
    };
    const Home *home = places[place].home;
    Text folder =
        text_or(text_of(getenv(home->helm_variable)), below_variable(arena, home->xdg_variable, "helm"));
    folder = text_or(folder, below_variable(arena, "HOME", home->fallback));
    Text given = text_or(places[place].flag, text_of(getenv(places[place].variable)));
    return given.length || !folder.length ? given : path_join(arena, folder, text_of(places[place].name));
}
