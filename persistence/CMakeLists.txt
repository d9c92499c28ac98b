cellar_library(persistence FOLDERS files wal snapshot recovery USES cellar_engine)
