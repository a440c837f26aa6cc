-- Keep only links that work where the page is read.
function Link(link)
  local local_target = not link.target:match("^%a+:")
  -- nbdev's links to source code need the repository's address, which the Pages workflow supplies.
  if local_target and link.target:match("blob/main/") then
    return {}
  end
  -- The README is read in the repository, which has the notebooks but not the site.
  if local_target and not quarto.doc.is_format("html") then
    if link.target:match("%.html") then
      return link.content
    end
    link.target = link.target:gsub("^(.*%.ipynb)", "nbs/%1")
  end
  return link
end
