// Between the JSON of a conformance scenario and the library's structs.

#ifndef SCENARIO_H
#define SCENARIO_H

#include "support.h"

// Sets the options that a JSON object names.
void set_options(toolturn_options *options, toolturn_json changes);

// Adds the betas and the tool that the extensions in use need.
toolturn_options with_extensions(toolturn_options options);

// These write JSON, in the form that the scenarios expect.
void write_string(FILE *out, toolturn_str plain);
void write_usage(FILE *out, toolturn_usage usage);
void write_step(FILE *out, const toolturn_conversation *conversation, toolturn_step step);
// Writes the events that wait, each after a comma.
void write_events(FILE *out, toolturn_conversation *conversation);

#endif
