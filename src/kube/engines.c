#include "kube/engines.h"

#include "base/file.h"
#include "kube/image_reference.h"

typedef enum Series {
    BY_MAJOR,
    BY_MINOR,
} Series;

typedef struct Engine {
    const char *name;
    const char *images; // the last part of the repository
    Series series;      // what keeps one format of data
    int step;           // how many series an upgrade may move on; 0 for none, ANY_STEP for all
    // Where the series are not simply counted: their list. Later ones go by the major version.
    const char *stops;
    bool certain;
} Engine;

enum {
    ANY_STEP = 1000,
    MINORS = 1000
};

static const Engine ENGINES[] = {
    {"PostgreSQL", "postgres postgresql postgresql-repmgr postgis pgvector timescaledb", BY_MAJOR, 0,
     "9.3 9.4 9.5 9.6 10.0", true},
    {"MySQL", "mysql mysql-server percona-server", BY_MAJOR, 1, "5.5 5.6 5.7 8.0 8.4 9.0", true},
    {"MongoDB", "mongo mongodb mongodb-sharded mongodb-community-server percona-server-mongodb", BY_MAJOR, 1,
     "3.0 3.2 3.4 3.6 4.0 4.2 4.4 5.0", true},
    {"Elasticsearch", "elasticsearch elasticsearch-oss", BY_MAJOR, 1, "2.0 5.0", true},
    {"OpenSearch", "opensearch", BY_MAJOR, 1, NULL, true},
    {"Nextcloud", "nextcloud", BY_MAJOR, 1, NULL, true},
    {"GitLab", "gitlab-ce gitlab-ee", BY_MAJOR, 1, NULL, true},
    {"RabbitMQ", "rabbitmq", BY_MAJOR, 1, "3.7 3.8 3.9 3.10 3.11 3.12 3.13 4.0", false},
    {"etcd", "etcd", BY_MINOR, 1, NULL, false},
    {"Cassandra", "cassandra", BY_MAJOR, 1, NULL, false},
    {"InfluxDB", "influxdb", BY_MAJOR, 0, NULL, false},
    {"MariaDB", "mariadb mariadb-galera", BY_MINOR, ANY_STEP, NULL, false},
    {"Redis", "redis redis-cluster valkey", BY_MAJOR, ANY_STEP, "5.0 7.0 7.2 7.4 9.0", false},
};

static Text leading_version(Text text) {
    size_t length = 0;
    while (length < text.length &&
           (text.data[length] == '.' || (text.data[length] >= '0' && text.data[length] <= '9'))) {
        length++;
    }
    return text_slice(text, 0, length);
}

// Major times MINORS, plus minor. A tag with a major alone moves on with it, so it stands for the last minor.
static int64_t number_of(Text version) {
    Text part = {0};
    int64_t major = 0;
    int64_t minor = MINORS - 1;
    if (!text_next(&version, '.', &part) || !text_to_integer(part, &major) || major >= MINORS ||
        (text_next(&version, '.', &part) && (!text_to_integer(part, &minor) || minor >= MINORS))) {
        return -1;
    }
    return major * MINORS + minor;
}

static int64_t series_of(const Engine *engine, int64_t number) {
    Text rest = text_of(engine->stops);
    Text stop;
    int64_t passed = 0;
    int64_t last = 0;
    while (text_next(&rest, ' ', &stop)) {
        last = number_of(stop);
        if (number < last) {
            return passed;
        }
        passed++;
    }
    return engine->series == BY_MINOR ? number : passed + number / MINORS - last / MINORS;
}

static const Engine *identify(Arena *arena, Text image, Text *version) {
    ImageReference reference;
    if (!image_parse(arena, image, &reference)) {
        return NULL;
    }
    // Extensions of PostgreSQL have their own version first, as in 2.14.2-pg16.
    Text name = path_name(reference.repository);
    Text own;
    Text server = text_without_prefix(reference.tag, TEXT("v"));
    if (text_among(name, "pgvector timescaledb") && !text_cut(reference.tag, TEXT("pg"), &own, &server)) {
        return NULL;
    }
    *version = leading_version(server);
    for (size_t index = 0; number_of(*version) >= 0 && index < COUNT_OF(ENGINES); index++) {
        if (text_among(name, ENGINES[index].images)) {
            return &ENGINES[index];
        }
    }
    return NULL;
}

EngineJump engine_jump(Arena *arena, Text old_image, Text new_image) {
    EngineJump jump = {0};
    const Engine *engine = identify(arena, old_image, &jump.before);
    if (!engine || identify(arena, new_image, &jump.after) != engine) {
        return jump;
    }
    int64_t before = number_of(jump.before);
    int64_t after = number_of(jump.after);
    int64_t steps = series_of(engine, after) - series_of(engine, before);
    bool floats = before % MINORS == MINORS - 1 || after % MINORS == MINORS - 1;
    jump.engine = engine->name;
    jump.certain = engine->certain;
    if (floats && before / MINORS == after / MINORS) {
        return jump;
    }
    if (steps < 0) {
        jump.problem = "cannot open the data of a later version";
    } else if (steps > engine->step && engine->step != ANY_STEP) {
        jump.problem = engine->step ? "must be upgraded through each release series between them"
                                    : "cannot open the data of another major version";
    }
    return jump;
}
