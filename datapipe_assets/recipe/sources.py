from datapipe_assets.recipe.section import Section


class SourcesRecipe(Section):
    pass


class SourcesGates(Section):
    pass
