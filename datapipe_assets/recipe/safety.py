from datapipe_assets.recipe.section import Section


class SafetyRecipe(Section):
    pass


class SafetyGates(Section):
    pass
