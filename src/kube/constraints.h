// Checks that the API server makes in code, which its OpenAPI document does not state.
#pragma once

#include "kube/validator.h"

// `value` is the field, or the structure itself in a row that names no field. It is never null, but may
// have any type: a wrong one has been reported already.
typedef void ConstraintCheck(Validator *validator, const Value *value, const char *argument);

#define UNUSED __attribute__((unused))

struct Constraint {
    const char *types;
    const char *field;
    ConstraintCheck *check;
    const char *argument;
};

// Checks across the fields of one structure, from kube/constraints_across.c.
ConstraintCheck constrain_required;  // the fields in the argument are not empty
ConstraintCheck constrain_exclusive; // at most one of them is set
ConstraintCheck constrain_one_of;    // exactly one is
// The argument is "FIELD OTHER VALUE...": the field may be set, or must be, where the other has such a value.
ConstraintCheck constrain_only_with;
ConstraintCheck constrain_needed_with;
ConstraintCheck constrain_privilege;
ConstraintCheck constrain_toleration;
ConstraintCheck constrain_subject;
ConstraintCheck constrain_volume;
ConstraintCheck constrain_environment;
ConstraintCheck constrain_variable_source;
ConstraintCheck constrain_resources;
ConstraintCheck constrain_pod;
ConstraintCheck constrain_workload;
ConstraintCheck constrain_job;
ConstraintCheck constrain_strategy;
ConstraintCheck constrain_service;
ConstraintCheck constrain_claim;
ConstraintCheck constrain_autoscaler;
ConstraintCheck constrain_ingress_path;
ConstraintCheck constrain_policy_rule;
ConstraintCheck constrain_cluster_binding;
ConstraintCheck constrain_secret;

// From kube/constraints_definition.c.
ConstraintCheck constrain_definition;
