#pragma once

#include <vector>

#include "cluster/view.h"
#include "server/core/command.h"
#include "server/core/session.h"
#include "server/routing/gather.h"

// Where in a cluster a request belongs.

namespace cellar::cluster {

// How a command is routed.
struct Rule {
  enum Kind : uint8_t {
    kThisNode,
    kKeys,    // Redis's, which must share a slot unless it has a Start
    kRow,     // of a table
    kRows,    // CMGET
    kRange,   // of a table's rows
    kTable,   // all of one
    kFeed,    // CCHANGES
    kScript,  // its keys may be keys, tables or rows
    kWatch,   // its keys may be keys or tables
    kExec,
    kEndsWatch,  // otherwise as kThisNode
    kAnyShard,   // on the cluster port, this and the next are for the node itself
    kEachShard,
    kFlush,    // of keys
    kRecords,  // it reads or changes the cluster's records
    kOwnPort,  // only for the cluster port
    kRefused,
    kReplicates,  // only for peers
    kFresh,       // a peer's request that needs a primary with the latest records
    kLoad,        // CPEER LOAD
  };

  Kind kind = kThisNode;
  Start start = nullptr;  // for when the request is for more than one slot
  bool is_long = false;   // it may hold up a link
};

// By Command::index.
std::vector<Rule> make_rules();

struct Destination {
  enum Kind : uint8_t {
    kNowhere,  // it needs no slot
    kOneSlot,
    kManySlots,
  };

  void add(HashSlot other) {
    kind = kind == kNowhere || (kind == kOneSlot && slot == other) ? kOneSlot : kManySlots;
    slot = other;
  }

  Kind kind = kNowhere;
  HashSlot slot = 0;
  bool has_table = false;  // which clients do not route by, so it gets no redirect
  bool has_unknown_table = false;
};

// For a request whose arity has been checked. `slots`, if given, gets those of the rows and keys that it names. It may
// leave the request parsed in the worker's TableRequest.
Result<Destination> locate(Session& session, const View& view, Rule::Kind kind, const Command& command,
                           Arguments::List request, SlotSet* slots = nullptr);

Status crosses_slots();

}  // namespace cellar::cluster
