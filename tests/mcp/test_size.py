"""Every definition costs context in every conversation."""


def test_the_tool_list_is_small(gateway):
    def listed(name, *flags):
        token = gateway.add_client(name, "--brief", "off", *flags)["token"]
        response = gateway.post(token, "tools/list")
        return len(response.json()["result"]["tools"]), len(response.content)

    (tools, size), (memory_tools, memory_size) = listed("usual"), listed("small", "--tools", "memory")
    assert (tools, memory_tools) == (19, 12)
    assert size <= 14_000
    assert memory_size <= 8_000
    assert listed("every", "--tools", "memory,learning,code,history")[1] <= 14_000
