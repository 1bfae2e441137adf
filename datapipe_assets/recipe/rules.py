from datapipe_assets.recipe.section import Section


class RulesRecipe(Section):
    pass


class RulesGates(Section):
    pass
