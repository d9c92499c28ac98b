#include "base/limits.h"
#include "server/commands/groups.h"
#include "server/tracking/tracking.h"

// CLIENT TRACKING, and the subcommands that go with it.
namespace cellar {
namespace {

struct TrackingRequest {
  bool broadcasts = false;
  bool opts_in = false;
  bool opts_out = false;
  bool no_loop = false;
  uint64_t redirect = 0;
  std::vector<std::string_view> prefixes;
};

Result<TrackingRequest> parse_tracking(const Node& node, Arguments& args) {
  TrackingRequest request;
  while (!args.done()) {
    if (args.remaining() > 1 && args.take("REDIRECT")) {
      if (request.redirect != 0) return error("A client can only redirect to a single other client");
      request.redirect = static_cast<uint64_t>(CELLAR_TRY(args.integer()));
      if (!node.worker_of(request.redirect).visit_session(request.redirect, [](Session& /*target*/) {})) {
        return error("The client ID you want redirect to does not exist");
      }
    } else if (args.remaining() > 1 && args.take("PREFIX")) {
      request.prefixes.push_back(args.next());
    } else if (args.take("BCAST")) {
      request.broadcasts = true;
    } else if (args.take("OPTIN")) {
      request.opts_in = true;
    } else if (args.take("OPTOUT")) {
      request.opts_out = true;
    } else if (args.take("NOLOOP")) {
      request.no_loop = true;
    } else {
      return syntax_error();
    }
  }
  return request;
}

Status check_tracking_mode(const TrackingRequest& request, const Tracker* tracker) {
  const auto is_in = [&](TrackingOptions::Mode mode) { return tracker != nullptr && tracker->options().mode == mode; };
  const auto cannot_switch = [](std::string_view what) {
    return error(
        "You can't switch {} before disabling tracking for this client, and then re-enabling it with a different mode.",
        what);
  };
  if (!request.broadcasts && !request.prefixes.empty()) return error("PREFIX option requires BCAST mode to be enabled");
  if (tracker != nullptr && is_in(TrackingOptions::kBroadcast) != request.broadcasts) {
    return cannot_switch("BCAST mode on/off");
  }
  if (request.broadcasts && (request.opts_in || request.opts_out)) {
    return error("OPTIN and OPTOUT are not compatible with BCAST");
  }
  if (request.opts_in && request.opts_out) return error("You can't specify both OPTIN mode and OPTOUT mode");
  if ((request.opts_in && is_in(TrackingOptions::kOptOut)) || (request.opts_out && is_in(TrackingOptions::kOptIn))) {
    return cannot_switch("OPTIN/OPTOUT mode");
  }
  return {};
}

Status check_prefixes(std::span<const std::string_view> added, const TrackingOptions& present) {
  // Every writer pays for comparing its key with them.
  if (added.size() + present.prefixes.size() > limits::kTrackedPrefixes) {
    return error("a client may track at most {} prefixes", limits::kTrackedPrefixes);
  }
  const auto check = [](std::string_view prefix, std::string_view which, std::string_view other) {
    if (!prefix.starts_with(other) && !other.starts_with(prefix)) return Status();
    return error("Prefix '{}' overlaps with {} prefix '{}'. Prefixes for a single client must not overlap.",
                 printable(prefix), which, printable(other));
  };
  for (size_t i = 0; i < added.size(); ++i) {
    for (const std::string& other : present.prefixes) CELLAR_TRY(check(added[i], "an existing", other));
    for (const std::string_view other : added.subspan(i + 1)) CELLAR_TRY(check(added[i], "another provided", other));
  }
  return {};
}

Status start_tracking(Session& session, const TrackingRequest& request) {
  Tracker* tracker = session.state.find<Tracker>();
  CELLAR_TRY(check_tracking_mode(request, tracker));
  CELLAR_TRY(check_prefixes(request.prefixes, tracker != nullptr ? tracker->options() : TrackingOptions()));
  TrackingOptions options{.no_loop = request.no_loop, .redirect = request.redirect};
  if (request.opts_in) options.mode = TrackingOptions::kOptIn;
  if (request.opts_out) options.mode = TrackingOptions::kOptOut;
  if (request.broadcasts) options.mode = TrackingOptions::kBroadcast;
  for (const std::string_view prefix : request.prefixes) options.prefixes.emplace(prefix);
  if (request.broadcasts && request.prefixes.empty()) options.prefixes.emplace();
  (tracker != nullptr ? *tracker : session.state.emplace<Tracker>(session)).configure(std::move(options));
  return {};
}

Status client_tracking(Session& session, Arguments& args, Reply& reply) {
  const std::string_view state = args.next();
  const TrackingRequest request = CELLAR_TRY(parse_tracking(session.node(), args));
  if (same_word(state, "ON")) {
    CELLAR_TRY(start_tracking(session, request));
  } else if (same_word(state, "OFF")) {
    session.state.erase<Tracker>();
  } else {
    return syntax_error();
  }
  reply.ok();
  return {};
}

Status client_caching(Session& session, Arguments& args, Reply& reply) {
  Tracker* tracker = session.state.find<Tracker>();
  if (tracker == nullptr) {
    return error(
        "CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled");
  }
  const bool yes = args.take("YES");
  if (!yes && !args.take("NO")) return syntax_error();
  if (tracker->options().mode != (yes ? TrackingOptions::kOptIn : TrackingOptions::kOptOut)) {
    return error("CLIENT CACHING {} is only valid when tracking is enabled in {} mode.", yes ? "YES" : "NO",
                 yes ? "OPTIN" : "OPTOUT");
  }
  tracker->is_opted = true;
  reply.ok();
  return {};
}

Status client_getredir(Session& session, Arguments& /*args*/, Reply& reply) {
  reply.integer(redirection_of(session));
  return {};
}

std::vector<std::string_view> tracking_flags(const Tracker* tracker) {
  if (tracker == nullptr) return {"off"};
  constexpr std::string_view kModes[] = {"", "optin", "optout", "bcast"};
  const TrackingOptions::Mode mode = tracker->options().mode;
  std::vector<std::string_view> flags = {"on"};
  if (mode != TrackingOptions::kReads) flags.push_back(kModes[mode]);
  if (tracker->is_opted && mode == TrackingOptions::kOptIn) flags.emplace_back("caching-yes");
  if (tracker->is_opted && mode == TrackingOptions::kOptOut) flags.emplace_back("caching-no");
  if (tracker->options().no_loop) flags.emplace_back("noloop");
  if (tracker->is_redirect_broken()) flags.emplace_back("broken_redirect");
  return flags;
}

Status client_trackinginfo(Session& session, Arguments& /*args*/, Reply& reply) {
  const Tracker* tracker = session.state.find<Tracker>();
  const std::vector<std::string_view> flags = tracking_flags(tracker);
  reply.map(3);
  reply.bulk("flags");
  reply.set(flags.size());
  for (const std::string_view flag : flags) reply.bulk(flag);
  reply.bulk("redirect");
  reply.integer(redirection_of(session));
  reply.bulk("prefixes");
  const TrackingOptions options = tracker != nullptr ? tracker->options() : TrackingOptions();
  reply.array(options.prefixes.size());
  for (const std::string& prefix : options.prefixes) reply.bulk(prefix);
  return {};
}

constexpr uint32_t kTracks = kNoScript | kLoading | kStale;

constexpr CommandSpec kTrackingCommands[] = {
    {"client|tracking", -3, kTracks, acl::kConnection, kNoKeys, client_tracking,
     "(ON|OFF) [REDIRECT client-id] [PREFIX prefix]... [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
     "Has the client told when keys that it may have cached change."},
    {"client|caching", 3, kTracks, acl::kConnection, kNoKeys, client_caching, "(YES|NO)",
     "Says whether the keys of the next command are tracked."},
    {"client|getredir", 2, kTracks, acl::kConnection, kNoKeys, client_getredir, "",
     "Returns the client that gets this one's invalidations; 0 is itself, and -1 none."},
    {"client|trackinginfo", 2, kTracks, acl::kConnection, kNoKeys, client_trackinginfo, "",
     "Describes the connection's tracking."},
};

}  // namespace

CommandSpecs tracking_commands() { return kTrackingCommands; }

}  // namespace cellar
