/* Lua 5.4 on tables, strings, closures and garbage. The size is a number of records. */
#include <lauxlib.h>
#include <lualib.h>

#include "driver.h"

/* Serialises records, parses them back, indexes them in a search tree, and compares that with a sort. */
static const char script[] =
    "local size = ...\n"
    "local lines, state = {}, 1\n"
    "for id = 1, size do\n"
    "  state = state * 48271 % 2147483647\n"
    "  lines[id] = ('id=%d key=%d'):format(id, state)\n"
    "end\n"
    "local function insert(node, record)\n"
    "  if not node then return {record = record} end\n"
    "  local side = record.key < node.record.key and 'left' or 'right'\n"
    "  node[side] = insert(node[side], record)\n"
    "  return node\n"
    "end\n"
    "local function walk(node, visit)\n"
    "  if node then walk(node.left, visit); visit(node.record); walk(node.right, visit) end\n"
    "end\n"
    "local records, tree = {}\n"
    "for id, key in table.concat(lines, '\\n'):gmatch('id=(%d+) key=(%d+)') do\n"
    "  records[#records + 1] = {id = tonumber(id), key = tonumber(key)}\n"
    "  tree = insert(tree, records[#records])\n"
    "end\n"
    "table.sort(records, function(a, b) return a.key < b.key end)\n"
    "local seen = 0\n"
    "walk(tree, function(record) seen = seen + 1; assert(record == records[seen], 'the orders differ') end)\n"
    "assert(seen == size, 'records were lost')\n"
    "print(('%d records; the first has id %d'):format(seen, records[1].id))\n";

int main(int argc, char **argv) {
    size_t size = size_argument(argc, argv, 800);
    lua_State *lua = luaL_newstate();
    require(lua != NULL, "starting Lua");
    luaL_openlibs(lua);
    require(luaL_loadstring(lua, script) == LUA_OK, "compiling the script");
    lua_pushinteger(lua, size);
    if (lua_pcall(lua, 1, 0, 0) != LUA_OK)
        require(0, lua_tostring(lua, -1));
    lua_close(lua);
    return 0;
}
