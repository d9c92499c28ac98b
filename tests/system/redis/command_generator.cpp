#include "tests/system/redis/command_generator.h"

#include "base/text.h"
#include "tests/support/server.h"

namespace cellar::test {
namespace {

// Lower-case words are filled in at random. a|b is a choice, and commas join the words of one choice. A word that ends
// in ? may be left out; one that ends in + is repeated a few times, and one that ends in * up to hundreds of times.
constexpr std::string_view kPatterns[] = {
    "SET string value NX|XX? GET? EX,seconds|PX,millis|EXAT,at|PXAT,millis_at|KEEPTTL?",
    "SET|SETNX|GETSET|APPEND string value",
    "SETEX string seconds value",
    "PSETEX string millis value",
    "GETEX string EX,seconds|PX,millis|EXAT,at|PXAT,millis_at|PERSIST?",
    "GET|GET|GETDEL|STRLEN|INCR|DECR string",
    "INCRBY|DECRBY string integer",
    "INCRBYFLOAT string score",
    "GETRANGE|SUBSTR string index index",
    "SETRANGE string offset value",
    "MGET key+",
    "MSET|MSETNX string,value+",

    "DEL|UNLINK|EXISTS|EXISTS|TOUCH key key?",
    "TYPE|TTL|PTTL|EXPIRETIME|PEXPIRETIME|PERSIST key",
    "EXPIRE key seconds NX|XX|GT|LT? NX|XX|GT|LT?",
    "PEXPIRE key millis NX|XX|GT|LT?",
    "EXPIREAT key at NX|XX|GT|LT?",
    "PEXPIREAT key millis_at NX|XX|GT|LT?",
    "RENAME|RENAMENX set,set|list,list|zset,zset|hash,hash|stream,stream|string,string|key,string",
    "COPY set,set|list,list|zset,zset|hash,hash|stream,stream|string,string DB,database? REPLACE?",
    "MOVE,key,database|SELECT,database|SWAPDB,database,database|DBSIZE|RANDOMKEY|KEYS,glob",
    "SCAN 0 MATCH,glob? COUNT,count? TYPE,type?",
    "OBJECT ENCODING hash|set|zset|stream",

    "HSET|HMSET hash element,value+",
    "HSET hash element,element*",
    "HSETNX hash element value",
    "HGET|HEXISTS|HSTRLEN hash element",
    "HMGET|HDEL hash element+",
    "HLEN|HKEYS|HVALS|HGETALL hash",
    "HINCRBY,hash,element,integer|HINCRBYFLOAT,hash,element,score",
    "HRANDFIELD hash index|index,WITHVALUES?",
    "HSCAN,hash|SSCAN,set|ZSCAN,zset 0 MATCH,glob? COUNT,count?",

    "LPUSH|RPUSH|LPUSHX|RPUSHX list value+|element+",
    "LPUSH|RPUSH list value*",
    "LPOP|RPOP list count?",
    "LLEN,list|LINDEX,list,index|LSET,list,index,value",
    "LRANGE|LRANGE|LTRIM list index index",
    "LINSERT list BEFORE|AFTER element value",
    "LREM list index element",
    "LPOS list element RANK,index? COUNT,count? MAXLEN,count?",
    "RPOPLPUSH,list,list|BRPOPLPUSH,list,list,timeout",
    "LMOVE,list,list,end,end|BLMOVE,list,list,end,end,timeout",
    "LMPOP|BLMPOP,timeout 1,list|2,list,list end COUNT,count?",
    "BLPOP|BRPOP list+ timeout",

    "SADD set element+",
    "SADD set element*",
    "SREM|SMISMEMBER set element+",
    "SISMEMBER,set,element|SCARD,set|SMEMBERS,set|SMOVE,set,set,element",
    "SPOP set count?",
    "SRANDMEMBER set index?",
    "SINTER|SUNION|SDIFF set+",
    "SINTERSTORE|SUNIONSTORE|SDIFFSTORE set set set?",
    "SINTERCARD 1,set|2,set,set LIMIT,count?",

    "ZADD zset NX|XX? GT|LT? CH? score,element+",
    "ZADD zset NX|XX? GT|LT? INCR score element",
    "ZADD zset score,element*",
    "ZADD lexical 0,element+|0,element*",
    "ZINCRBY zset score element",
    "ZREM|ZMSCORE zset element+",
    "ZCARD,zset|ZSCORE,zset,element|ZCOUNT,zset,bound,bound|ZLEXCOUNT,lexical,word_bound,word_bound",
    "ZRANK|ZREVRANK zset element WITHSCORE?",
    "ZRANGE|ZRANGESTORE,zset zset index index REV? WITHSCORES?",
    "ZRANGE|ZRANGESTORE,zset zset bound bound BYSCORE REV? LIMIT,index,index? WITHSCORES?",
    "ZRANGE|ZRANGESTORE,zset lexical word_bound word_bound BYLEX REV? LIMIT,index,index?",
    "ZREVRANGE zset index index WITHSCORES?",
    "ZRANGEBYSCORE|ZREVRANGEBYSCORE zset bound bound WITHSCORES? LIMIT,index,index?",
    "ZRANGEBYLEX|ZREVRANGEBYLEX lexical word_bound word_bound LIMIT,index,index?",
    "ZREMRANGEBYRANK,zset,index,index|ZREMRANGEBYSCORE,zset,bound,bound|ZREMRANGEBYLEX,lexical,word_bound,word_bound",
    "ZPOPMIN|ZPOPMAX zset count?",
    "BZPOPMIN|BZPOPMAX zset+ timeout",
    "ZMPOP|BZMPOP,timeout 1,zset|2,zset,zset MIN|MAX COUNT,count?",
    "ZRANDMEMBER zset index|index,WITHSCORES?",
    "ZUNION|ZINTER 2 zset zset|set WEIGHTS,score,score? AGGREGATE,aggregate? WITHSCORES?",
    "ZUNIONSTORE|ZINTERSTORE zset 3 zset|set zset zset WEIGHTS,score,score,score? AGGREGATE,aggregate?",
    "ZDIFF|ZDIFFSTORE,zset 1,zset|2,zset,set|3,set,zset,zset WITHSCORES?",
    "ZINTERCARD 1,zset|2,zset,set LIMIT,count?",

    "XADD stream NOMKSTREAM? new_id element,value+",
    "XADD stream new_id F value",
    "XADD stream MAXLEN,count|MAXLEN,=,count|MINID,id|MAXLEN,~,1000|MINID,~,0,LIMIT,count new_id F value",
    "XTRIM stream MAXLEN,count|MINID,=,id",
    "XLEN stream",
    "XDEL stream id+",
    "XRANGE|XREVRANGE stream id_bound id_bound COUNT,index?",
    "XREAD COUNT,index? BLOCK,1? STREAMS stream,id|stream,$|stream,stream,id,id",
};

constexpr std::string_view kGroupPatterns[] = {
    "XADD stream new_id F value",
    "XADD stream new_id element,element+",
    "XADD stream MAXLEN,~,count|MINID,~,id LIMIT,count? new_id F value",
    "XDEL,stream,id|XDEL,stream,id|XTRIM,stream,MINID,id|XTRIM,stream,MAXLEN,~,count",
    "XGROUP CREATE stream group id|$|0 MKSTREAM? ENTRIESREAD,index?",
    "XGROUP SETID stream group id|$|0|id_bound ENTRIESREAD,index?",
    "XGROUP CREATECONSUMER,stream,group,consumer|DELCONSUMER,stream,group,consumer|DESTROY,stream,group",
    "XREADGROUP GROUP group consumer COUNT,count? NOACK? STREAMS stream >",
    "XREADGROUP GROUP group consumer COUNT,index? BLOCK,1? STREAMS stream,>|stream,stream,>,>",
    "XREADGROUP GROUP group consumer COUNT,index? STREAMS stream,0|stream,id|stream,stream,id,>",
    "XACK stream group id+",
    "XPENDING stream group",
    "XPENDING stream group IDLE,idle? id_bound id_bound index consumer?",
    "XCLAIM stream group consumer idle id+ IDLE,age|TIME,millis_at? RETRYCOUNT,index? FORCE? JUSTID? LASTID,id?",
    "XAUTOCLAIM stream group consumer idle id_bound|0 COUNT,count? JUSTID?",
    "XSETID stream id|new_id ENTRIESADDED,count|ENTRIESADDED,millis_at? MAXDELETEDID,id?",
    "XINFO GROUPS,stream|CONSUMERS,stream,group",
    "XINFO STREAM stream FULL|FULL,COUNT,index?",
};

constexpr std::string_view kFieldPatterns[] = {
    "HSET hash element,value+|element,element+|element,element+",
    "HEXPIRE,hash,seconds|HPEXPIRE,hash,millis NX|XX|GT|LT? FIELDS 1,element|3,element,element,element",
    "HEXPIREAT,hash,at|HPEXPIREAT,hash,millis_at NX|XX|GT|LT? FIELDS 1,element|3,element,element,element",
    "HPEXPIREAT hash millis_at|integer FIELDS 2 element element NX|GT|FIELDS,1,element?",
    "HTTL|HPTTL|HEXPIRETIME|HPEXPIRETIME|HPERSIST|HGETDEL hash FIELDS 1,element|3,element,element,element",
    "HGETEX hash EX,seconds|PX,millis|EXAT,at|PXAT,millis_at|PERSIST? FIELDS 1,element|2,element,element PERSIST?",
    "HSETEX hash FNX|FXX? EX,seconds|PX,millis|EXAT,at|PXAT,millis_at|KEEPTTL? FIELDS 1 element value",
    "HSETEX hash FIELDS 2 element element element element PXAT,millis_at|KEEPTTL? FNX|FXX?",
    "HINCRBY,hash,element,index|HINCRBYFLOAT,hash,element,score|HSETNX,hash,element,element|HDEL,hash,element",
    "HGETALL,hash|OBJECT,ENCODING,hash|HSCAN,hash,0,NOVALUES",
};

constexpr std::string_view kBitmapPatterns[] = {
    "SETBIT string bit_offset 0|1|1",
    "GETBIT string bit_offset",
    "SET,string,noise|SETRANGE,string,offset,noise|GET,string|DEL,string",
    "BITCOUNT string index,index|index,index,bit_unit|bit_offset,index,bit_unit|integer,integer,bit_unit?",
    "BITPOS string 0|1 index|index,index|index,index,bit_unit|bit_offset,index,bit_unit|integer,integer?",
    "BITOP AND|OR|XOR|DIFF|DIFF1|ANDOR|ONE key string+",
    "BITOP NOT string string",
    "BITFIELD|BITFIELD_RO string GET,field,field_offset+ OVERFLOW,overflow?",
    "BITFIELD string OVERFLOW,overflow? SET,field,field_offset,operand|INCRBY,field,field_offset,operand",
    ("BITFIELD string OVERFLOW,overflow,SET,field,field_offset,operand+ "
     "OVERFLOW,overflow,INCRBY,field,field_offset,operand+ GET,field,field_offset?"),
};

constexpr std::string_view kSketchPatterns[] = {
    "PFADD sketch unique+?",
    "PFADD sketch element+|unique*",
    "PFCOUNT sketch sketch+?",
    "PFMERGE sketch sketch+?",
    "GET sketch",
    "GET,sketch|GET,sketch|DEL,sketch|EXPIREAT,sketch,at|PFDEBUG,ENCODING,sketch|PFDEBUG,DECODE,sketch",
    "SETRANGE,sketch,sketch_offset,run|APPEND,sketch,run|PFDEBUG,TODENSE,sketch|DEL,sketch|DEL,sketch|DEL,sketch",
};

constexpr std::string_view kGeoPatterns[] = {
    "GEOADD places NX|XX? CH? longitude,latitude,element+",
    "GEOADD places longitude,latitude,element+|longitude,latitude,element+|longitude,latitude,element*",
    "GEOPOS|GEOHASH places|zset element+",
    "GEODIST places element element unit?",
    ("GEOSEARCH places FROMMEMBER,element|FROMLONLAT,longitude,latitude BYRADIUS,length,unit|BYBOX,length,length,unit "
     "ASC|DESC? COUNT,count|COUNT,count,ANY? WITHCOORD? WITHDIST? WITHHASH?"),
    ("GEOSEARCHSTORE zset places FROMMEMBER,element|FROMLONLAT,longitude,latitude "
     "BYRADIUS,length,unit|BYBOX,length,length,unit ASC|DESC? COUNT,count,ANY? STOREDIST?"),
    "GEORADIUS|GEORADIUS_RO places longitude latitude length unit WITHDIST|WITHHASH|WITHCOORD? COUNT,count? ASC|DESC?",
    "GEORADIUSBYMEMBER|GEORADIUSBYMEMBER_RO places element length unit WITHDIST? COUNT,count,ANY? ASC|DESC?",
    "GEORADIUS,places,longitude,latitude|GEORADIUSBYMEMBER,places,element length unit STORE|STOREDIST zset",
    "ZRANGE,zset,0,-1,WITHSCORES|ZRANGE,zset,0,-1,WITHSCORES|DEL,places",
};

constexpr std::string_view kSortPatterns[] = {
    "RPUSH,list|SADD,set element+|score+",
    "DEL,list|DEL,set|ZADD,zset,score,element|LRANGE,list,0,-1",
    "SET,weight,score|SET,weight,score|SET,weight,weight_text|HSET,weight,F,score|DEL,weight",
    "SORT|SORT_RO list|set|zset LIMIT,index,index? ASC|DESC? ALPHA?",
    "SORT|SORT_RO list|set|zset BY,pattern? LIMIT,index,index? GET,pattern+? DESC? ALPHA?",
    "SORT list|set|zset BY,pattern? LIMIT,index,index? GET,pattern+? DESC? ALPHA? STORE list",
};

constexpr std::string_view kNewerStringPatterns[] = {
    "SET string value|letters IFEQ,element|IFNE,element? NX|XX? GET? PXAT,millis_at?",
    "SET string element NX|XX? IFEQ,element|IFNE,element IFEQ,element?",
    "MSETEX 1,string,letters|2,string,letters,key,element NX|XX? EX,seconds|PX,millis|EXAT,at|PXAT,millis_at|KEEPTTL?",
    "LCS string string LEN|IDX|IDX? MINMATCHLEN,index? WITHMATCHLEN? LEN?",
    "LCS string:0 string:1 IDX?",
};

constexpr std::pair<std::string_view, std::span<const std::string_view>> kFamilies[] = {
    {"consumer groups", kGroupPatterns},
    {"field expiry", kFieldPatterns},
    {"bitmaps", kBitmapPatterns},
    {"HyperLogLog", kSketchPatterns},
    {"geo", kGeoPatterns},
    {"SORT", kSortPatterns},
    {"strings", kNewerStringPatterns},
};

constexpr std::pair<std::string_view, std::string_view> kChoices[] = {
    {"key", "string:0|string:1|hash:0|hash:1|list:0|list:1|set:0|set:1|set:2|zset:0|zset:1|stream:0|stream:1|none"},
    {"integer", "0|1|-1|7|-300|9223372036854775807|-9223372036854775808|9223372036854775000"},
    {"index", "0|0|0|1|2|3|7|20|150|1000|-1|-1|-1|-2|-3|-7|-20|-150|-1000"},
    {"count", "0|1|1|2|3|10|40|200"},
    {"offset", "0|1|5|100|4090|5000|536870912"},
    {"score", "0|1|1|2|3|-1|1.5|-2.25|0.1|1e3|3.0e-5|12345678.9012345|1e22|inf|-inf|+inf"},
    {"bound", "-inf|-inf|+inf|+inf|0|1|(1|2|(2|(0|1.5|(inf|-3|1000"},
    {"word_bound", "-|-|+|+|[|(|[1|(1|[m|[m3|(m3|[m7|(m7|[5"},
    {"seconds", "1000000|2000000|0|-1"},
    {"millis", "1000000000|2000000000|0|-1"},
    {"at", "9000000000|9100000000|9100000000|1000000"},
    {"millis_at", "9000000000000|9000000000499|9000000000500|1000000"},
    {"database", "0|0|0|0|0|0|1|1|16"},
    {"glob", "*|*1|m*|s*:[01]|?|*[^0]"},
    {"type", "string|hash|LIST|set|zset|stream"},
    {"end", "LEFT|RIGHT|left"},
    {"aggregate", "SUM|MIN|MAX"},
    {"timeout", "0.001"},
    {"bit_offset", "0|1|7|8|9|63|64|100|1000|4100|32767|32768|40000|140000|4294967296"},
    {"bit_unit", "BIT|BYTE|bit"},
    {"field", "u1|i1|u2|i5|u8|i8|u16|i31|u32|u63|i63|i64|i64|u64|i0"},
    {"field_offset", "0|0|1|7|13|64|#0|#1|#3|#1000|32760|#-1"},
    {"operand", "0|1|-1|2|100|-128|127|255|256|-70000|4611686018427387904|9223372036854775807|-9223372036854775808"},
    {"overflow", "WRAP|SAT|SAT|FAIL"},
    {"sketch_offset", "0|4|8|15|16|17|20|100"},
    {"run", "\x01|\x80|\x83|\xff|\x3f|\x41\x10"},
    {"unit", "M|KM|km|km|FT|MI"},
    {"length", "0|1|30|100|200|500|2000|5000|10000|25000|1e6|inf"},
    {"weight", "w0|w1|w2|w3|w4|w5|wm1|wm2|wm3"},
    {"weight_text", "| 1|1 |0x10|1e999|1e-320|nan|a"},
    {"pattern", "#|#|w*|w*|w*|w*->F|w*->|*|nosort"},
    {"group", "g|g|g|g|g|g|h|streams"},
    {"consumer", "alice|alice|bob|bob|carol|"},
    {"idle", "0|0|0|-1|1000000"},
    {"age", "0|-5|5000000|5000000|9223372036854775807"},
    {"spoiler",
     "|x|-1|0|2|1.5|01| 1|nan|(|9223372036854775807|-9223372036854775808|9223372036854775808|NX|XX|GT|GET|LIMIT|"
     "WITHSCORES|REV|BYSCORE|MATCH|MAXLEN|INCR|KEEPTTL|-|+|$"},
};

}  // namespace

CommandGenerator::CommandGenerator(uint64_t seed, std::string_view family)
    : random_(seed), patterns_(std::begin(kPatterns), std::end(kPatterns)) {
  if (redis_is_before(8, 8)) return;
  for (const auto& [name, patterns] : kFamilies) {
    patterns_.insert(patterns_.end(), patterns.begin(), patterns.end());
    if (name == family) favoured_ = patterns;
  }
}

std::vector<std::string_view> CommandGenerator::families() {
  std::vector<std::string_view> names;
  for (const auto& [name, patterns] : kFamilies) names.push_back(name);
  return names;
}

std::string CommandGenerator::one_of(std::string_view choices) {
  const auto all = cellar::split(choices, "|");
  return std::string(all[below(all.size())]);
}

std::string CommandGenerator::element() {
  if (only_integers_ && below(20) == 0) return one_of("-5|40000|-3000000000|9223372036854775807");
  if (!only_integers_ && below(variety_ * 20) == 0) return std::string(64 + below(2), 'L');
  if (!only_integers_ && below(40) == 0) return one_of("|007|\xff\r\n");
  return (only_integers_ || below(4) == 0 ? "" : "m") + std::to_string(below(variety_));
}

std::string CommandGenerator::stream_id() {
  const std::string time = std::to_string(stream_time_ - below(std::min<uint64_t>(stream_time_ + 1, 12)));
  return time + one_of("|-0|-1|-2|-18446744073709551615");
}

std::string CommandGenerator::random_text(size_t longest, std::string_view letters) {
  std::string text(below(longest + 1), ' ');
  for (char& letter : text) letter = letters[below(letters.size())];
  return text;
}

// Within a degree of `whole`, or now and then one of the edges.
std::string CommandGenerator::degrees(const std::string& whole, std::string_view edges) {
  return below(300) == 0 ? one_of(edges) : whole + "." + std::to_string(below(100'000'000));
}

std::string CommandGenerator::fill(std::string_view name) {
  for (const auto& [known, choices] : kChoices) {
    if (name == known) return one_of(choices);
  }
  if (name == "element") return element();
  if (name == "value") return below(50) == 0 ? std::string(below(3) * 2500 + 70, 'v') : element();
  if (name == "unique") return std::to_string(random_() >> below(50));
  if (name == "letters") return random_text(below(2) == 0 ? 12 : 200, "abc");
  if (name == "noise") return random_text(below(2) == 0 ? 12 : 3000, below(2) == 0 ? "\x01\x7e\xa5\xff" : "\xff");
  if (name == "longitude") return degrees(one_of("13|13|13|0|179|-179"), "180|-180|0|181");
  if (name == "latitude") return degrees(one_of("38|38|38|0|-70|84"), "85.05112878|-85.05112878|0|86");
  if (name == "id") return stream_id();
  if (name == "id_bound") return below(2) == 0 ? one_of("-|+") : one_of("||(") + stream_id();
  if (name == "new_id")
    return std::to_string(stream_time_ += below(3) / 2) + one_of("|-*|-*|-*|-1|-18446744073709551615");
  if (name == "lexical") return "lexical";
  if (name[0] >= 'a' && name[0] <= 'z') {
    return below(25) == 0 ? fill("key") : std::string(name) + ":" + std::to_string(below(name == "set" ? 3 : 2));
  }
  return below(10) == 0 ? lower_case(name) : std::string(name);
}

void CommandGenerator::expand(std::string_view pattern, Request& out) {
  for (std::string_view word : cellar::split(pattern, " ")) {
    if (word.ends_with('?')) {
      if (below(2) == 0) continue;
      word.remove_suffix(1);
    }
    const std::string picked = one_of(word);
    std::string_view choice = picked;
    size_t times = 1;
    if (choice.ends_with('+')) times = 1 + below(3);
    if (choice.ends_with('*')) {
      variety_ = below(6) > 0 ? 30 : 130 + below(2) * 420;
      times = below(3 * variety_) + 1;
    }
    if (choice.ends_with('+') || choice.ends_with('*')) choice.remove_suffix(1);
    const auto parts = cellar::split(choice, ",");
    for (size_t i = 0; i < times; ++i) {
      for (const std::string_view part : parts) out.push_back(fill(part));
    }
  }
}

void CommandGenerator::mark_dirty(Request& words) {
  // A number could become a timeout.
  const bool blocks = (words[0][0] == 'B' && !words[0].starts_with("BIT")) || words[0].starts_with("XREAD");
  const std::string spoiler = blocks ? one_of("|x|-1|nan|COUNT|$|+|>") : fill("spoiler");
  const auto place = words.begin() + 1 + static_cast<ptrdiff_t>(below(words.size()));
  if (const size_t how = below(4); how == 0 || place == words.end()) {
    words.insert(place, spoiler);
  } else if (how == 1) {
    words.erase(place);
  } else {
    *place = spoiler;
  }
}

Request CommandGenerator::next() {
  only_integers_ = below(3) == 0;
  variety_ = 12;
  Request words;
  const std::span<const std::string_view> patterns = !favoured_.empty() && below(10) > 0 ? favoured_ : patterns_;
  expand(below(1500) == 0 ? "FLUSHDB SYNC|ASYNC?" : patterns[below(patterns.size())], words);
  words[0] = upper_case(words[0]);
  // Ranges of members have no defined answer unless all the scores are equal.
  const bool keeps_scores_equal = words[0] == "ZADD" && words[1] == "lexical";
  if (!keeps_scores_equal && below(8) == 0) mark_dirty(words);
  return words;
}

}  // namespace cellar::test
