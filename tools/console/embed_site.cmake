# Writes the C++ file `output`, which defines site_files() to hold `chart_js` and the `files` under `root`.
function(embed path file)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  set(entries "${entries}    {\"${path}\", \"${bytes}\"sv},\n" PARENT_SCOPE)
endfunction()

foreach(file IN LISTS files)
  file(RELATIVE_PATH path ${root} ${file})
  embed(/${path} ${file})
endforeach()
embed(/chart.min.js ${chart_js})

file(WRITE ${output} "#include \"tools/console/site_files.h\"
using namespace std::string_view_literals;
std::span<const cellar::tools::console::SiteFile> cellar::tools::console::site_files() {
  static constexpr SiteFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
