"""Refusing an option that is given twice, of which click would silently keep the last."""

from copy import copy

import click


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words, rest = list(args), super().parse_args(ctx, args)
        single = [p for p in self.params if isinstance(p, click.Option) and not p.multiple]
        twins = [copy(param) for param in self.params]
        for twin in twins:
            twin.multiple = isinstance(twin, click.Option)
        given = click.Command(self.name, params=twins).make_parser(ctx).parse_args(words)[0]
        for option in single:
            values = given.get(option.name or "")
            if isinstance(values, list) and len(set(values)) > 1:
                name = "/".join([option.opts[-1], *option.secondary_opts])
                raise click.UsageError(f"{name} is given more than once. Give it once.", ctx)
        return rest
