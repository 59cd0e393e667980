// pulsegate's C interface. It is generated from host/c/src; docs/c.md is its manual.
//
// A call that can fail gives a code. Unless `error` is null, it also puts an error there, or null if there was none.
// Whatever a call makes is the caller's to free or close, and those functions take null too.

#ifndef PULSEGATE_H
#define PULSEGATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version of this interface. It rises when a program that was built for the last would break.
#define PULSEGATE_INTERFACE 1

// The bits of the column `status`. With none, the row is `ok`.
#define PULSEGATE_BELOW_THRESHOLD 1

#define PULSEGATE_BAD_CHANNEL 2

#define PULSEGATE_BAD_SOI 4

#define PULSEGATE_DROPPED 8

#define PULSEGATE_NO_CONDITIONS 16

#define PULSEGATE_INVALID 32

#define PULSEGATE_IMPRECISE 64

#define PULSEGATE_READOUT_ERROR 128

// How a call ended. 2 and 4 are the command's exit statuses.
typedef enum pulsegate_code {
  PULSEGATE_CODE_OK = 0,
  // Bad options, settings, conditions or input, or a missing device.
  PULSEGATE_CODE_REFUSED = 2,
  // An I/O failure or a lost device.
  PULSEGATE_CODE_STOPPED = 4,
  // A null pointer, or an object of another kernel.
  PULSEGATE_CODE_MISUSE = 5,
  // A fault in pulsegate.
  PULSEGATE_CODE_INTERNAL = 6,
} pulsegate_code;

typedef enum pulsegate_type {
  PULSEGATE_TYPE_UINT8,
  PULSEGATE_TYPE_INT32,
  PULSEGATE_TYPE_UINT32,
  PULSEGATE_TYPE_UINT64,
  PULSEGATE_TYPE_DOUBLE,
} pulsegate_type;

// What became of one input. Any number of threads may read it at once.
typedef struct pulsegate_result pulsegate_result;

// Why a call failed.
typedef struct pulsegate_error pulsegate_error;

// Any file that `pulsegate run` reads.
typedef struct pulsegate_file pulsegate_file;

// One event, unpacked, with the conditions that were in use. It keeps none of the caller's memory.
typedef struct pulsegate_input pulsegate_input;

// A kernel with its settings, conditions and backend. Any number of threads may use it at once.
typedef struct pulsegate_kernel pulsegate_kernel;

// What is known of an event or a time frame. A run, lumi or time of 0 is not known.
typedef struct pulsegate_event {
  uint64_t number;
  // For ECAL: Unix seconds times 2^32, plus microseconds.
  uint64_t time;
  uint32_t run;
  // The luminosity section.
  uint32_t lumi;
} pulsegate_event;

// The data of one FED. One of no bytes is passed over.
typedef struct pulsegate_fragment {
  const void *data;
  size_t size;
  uint16_t fed;
} pulsegate_fragment;

// Whole TPC pages, back to back.
typedef struct pulsegate_pages {
  const void *data;
  size_t size;
} pulsegate_pages;

// Digis of one length, as CMSSW's collections hold them.
typedef struct pulsegate_digis {
  size_t count;
  const uint32_t *detids;
  // Digi i has `length` words from `i * stride` on. For HCAL they are the header and the samples.
  const uint16_t *words;
  size_t length;
  size_t stride;
  // For HCAL's flavour 5: the index of the sample of interest.
  uint8_t presamples;
} pulsegate_digis;

// An uncalibrated hit of ECAL.
typedef struct pulsegate_hit {
  uint32_t detid;
  float amplitude;
  float amplitude_error;
  float jitter;
  float chi2;
  uint32_t aux;
  uint32_t flags;
} pulsegate_hit;

// An option of `pulsegate run` without its dashes, such as {"backend", "fixed"}. A switch needs no value.
typedef struct pulsegate_option {
  const char *name;
  const char *value;
} pulsegate_option;

// Gets either a result or an error, and must free it. It runs on the library's thread, so it should be brief.
typedef void (*pulsegate_callback)(void *context, struct pulsegate_result *result, struct pulsegate_error *error);

// A loss of raw data.
typedef struct pulsegate_damage {
  // Such as "card_checksum".
  const char *cause;
  uint64_t count;
} pulsegate_damage;

// All of a result but its values. It lasts as long as the result.
typedef struct pulsegate_outline {
  struct pulsegate_event event;
  size_t rows;
  // The set of conditions, where there are intervals of validity, or "". Null if none covers the event.
  const char *conditions;
  const char *const *columns;
  size_t column_count;
  const struct pulsegate_damage *damage;
  size_t damage_count;
  // About this event's damage, and any warnings since the kernel's last result.
  const char *const *messages;
  size_t message_count;
} pulsegate_outline;

// It lasts as long as its result.
typedef struct pulsegate_column {
  const void *values;
  // Null if every row has a value. Else row i has one if bit i % 8 of byte i / 8 is set.
  const uint8_t *present;
  size_t rows;
  enum pulsegate_type value_type;
} pulsegate_column;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `PULSEGATE_INTERFACE` of the library that is loaded.
uint32_t pulsegate_interface(void);

// The release, such as "0.1.0".
const char *pulsegate_version(void);

enum pulsegate_code pulsegate_error_code(const struct pulsegate_error *error);

// What the command would print after "error: ".
const char *pulsegate_error_message(const struct pulsegate_error *error);

void pulsegate_error_free(struct pulsegate_error *error);

// Checks and unpacks an event of HCAL or ECAL. Simulation may have left out the checksums.
enum pulsegate_code pulsegate_input_of_fragments(const struct pulsegate_kernel *kernel,
                                                 const struct pulsegate_event *event,
                                                 const struct pulsegate_fragment *fragments,
                                                 size_t count,
                                                 bool is_simulated,
                                                 struct pulsegate_input **input,
                                                 struct pulsegate_error **error);

// Checks and unpacks a time frame of the TPC. If `first_orbit` is null, the settings or the pages give it.
enum pulsegate_code pulsegate_input_of_pages(const struct pulsegate_kernel *kernel,
                                             const struct pulsegate_event *event,
                                             const struct pulsegate_pages *pages,
                                             size_t count,
                                             const uint32_t *first_orbit,
                                             struct pulsegate_input **input,
                                             struct pulsegate_error **error);

// The results come in the order of the digis.
enum pulsegate_code pulsegate_input_of_digis(const struct pulsegate_kernel *kernel,
                                             const struct pulsegate_event *event,
                                             const struct pulsegate_digis *digis,
                                             struct pulsegate_input **input,
                                             struct pulsegate_error **error);

enum pulsegate_code pulsegate_input_of_hits(const struct pulsegate_kernel *kernel,
                                            const struct pulsegate_event *event,
                                            const struct pulsegate_hit *hits,
                                            size_t count,
                                            struct pulsegate_input **input,
                                            struct pulsegate_error **error);

void pulsegate_input_free(struct pulsegate_input *input);

// All its events get the conditions that are in use now.
enum pulsegate_code pulsegate_file_open(const struct pulsegate_kernel *kernel,
                                        const char *path,
                                        struct pulsegate_file **file,
                                        struct pulsegate_error **error);

// Gives the next event, or a piece of a long time frame, and null after the last input. That one has no event,
// and carries the damage that came after the others.
enum pulsegate_code pulsegate_file_next(struct pulsegate_file *file,
                                        struct pulsegate_input **input,
                                        struct pulsegate_error **error);

void pulsegate_file_close(struct pulsegate_file *file);

// `name` is "hcal", "ecal" or "tpc". It reads the conditions, and tests a device.
enum pulsegate_code pulsegate_open(const char *name,
                                   const struct pulsegate_option *options,
                                   size_t count,
                                   struct pulsegate_kernel **kernel,
                                   struct pulsegate_error **error);

// Waits for all that was submitted, and ends the kernel's threads. Its inputs, files and results stay valid.
void pulsegate_close(struct pulsegate_kernel *kernel);

// Inputs that are made from now on get the conditions in this folder. After a failure the earlier ones stay.
enum pulsegate_code pulsegate_change_conditions(const struct pulsegate_kernel *kernel,
                                                const char *folder,
                                                struct pulsegate_error **error);

// `float` and `reference` do the work on the calling thread.
enum pulsegate_code pulsegate_reconstruct(const struct pulsegate_kernel *kernel,
                                          const struct pulsegate_input *input,
                                          struct pulsegate_result **result,
                                          struct pulsegate_error **error);

// Returns at once, and the input may then be freed. If it gives PULSEGATE_CODE_OK, `done` is called once, and else never.
enum pulsegate_code pulsegate_submit(const struct pulsegate_kernel *kernel,
                                     const struct pulsegate_input *input,
                                     pulsegate_callback done,
                                     void *context,
                                     struct pulsegate_error **error);

// Null if the result is.
const struct pulsegate_outline *pulsegate_result_outline(const struct pulsegate_result *result);

// A column of `pulsegate run`, by its name. It is made when it is first asked for.
enum pulsegate_code pulsegate_result_column(const struct pulsegate_result *result,
                                            const char *name,
                                            struct pulsegate_column *column,
                                            struct pulsegate_error **error);

// A column of the TPC's clusters, for a kernel with the option `clusters`.
enum pulsegate_code pulsegate_result_cluster_column(const struct pulsegate_result *result,
                                                    const char *name,
                                                    struct pulsegate_column *column,
                                                    struct pulsegate_error **error);

// The rows as `pulsegate run` prints them, after a line of header. The text does not end with a zero.
enum pulsegate_code pulsegate_result_csv(const struct pulsegate_result *result,
                                         const char **csv,
                                         size_t *size,
                                         struct pulsegate_error **error);

void pulsegate_result_free(struct pulsegate_result *result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PULSEGATE_H */
