NAMES = ("projects/heron", "projects/checkout")


def test_a_repository_keeps_its_folders_scope_once_that_is_in_use(services, principal, call, stranger):
    client = principal()
    call(principal(of=stranger), "remember", content="Not theirs to see.", scope="projects/checkout")
    assert services.projects.scope(client, *NAMES) == "projects/heron"
    call(client, "remember", content="It uses pnpm.", scope="projects/checkout")
    assert services.projects.scope(client, *NAMES) == "projects/checkout"


def test_a_client_that_is_limited_to_the_folders_scope_keeps_it(services, principal):
    assert services.projects.usable_scope(principal(scopes=(NAMES[1],)), *NAMES) == NAMES[1]


def test_a_hint_that_is_malformed_or_out_of_bounds_is_ignored(services, principal):
    assert services.projects.usable_scope(principal(scopes=("work",)), *NAMES) is None
    assert services.projects.usable_scope(principal(), "!!!", None) is None
    assert services.projects.usable_scope(principal(), NAMES[0], ["!!!"]) == NAMES[0]
