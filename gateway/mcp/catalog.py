"""Every tool, in the order in which clients are shown them."""

from gateway.mcp.tool import Tool
from gateway.mcp.tools import chatgpt, code, context, guides, history, learning, memory, recall, sessions

TOOLS: dict[str, Tool] = {
    tool.name: tool
    for module in (memory, recall, context, chatgpt, sessions, guides, learning, code, history)
    for tool in module.TOOLS
}
